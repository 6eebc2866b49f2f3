"""The server under soft_limit, and its heap profile."""

import os
import re
import subprocess
import tempfile

from client import OK, Client
from fixture import ServerTest
from servers import MIB

LIMIT = 64 * MIB


class Cache(ServerTest):
    def load(self, client: Client, size: int, total: int) -> int:
        """Returns how many keys it stored."""
        count = total // size // 200 * 200
        for start in range(0, count, 200):
            self.assertEqual(client.pipeline(["SET", key, b"v" * size] for key in range(start, start + 200)), [OK] * 200)
        return count

    def test_ten_times_the_limit(self) -> None:
        for size, threads in [(2000, 1), (30_000, 1), (4000, 2)]:
            with self.subTest(size=size, threads=threads):
                server = self.start("soft_limit=64M", threads=threads)
                client = self.connect(server)
                empty = server.memory()
                stored = self.load(client, size, 10 * LIMIT)
                # The server goes on evicting between requests, so both counts come from one reply.
                info = client.text("INFO")
                evicted, kept = (int(re.findall(rf"{name}(\d+)", info)[0]) for name in ("evicted_keys:", "db0:keys="))
                self.assertEqual(kept, stored - evicted)
                self.assertGreater(kept * size, LIMIT / 2)
                self.assertLess(server.memory() - empty, 1.1 * LIMIT)
                self.assertNotIn(None, client.pipeline(["GET", key] for key in range(stored - 200, stored)))

    def test_sizes_shift_on_32_threads_while_some_keys_stay_popular(self) -> None:
        server = self.start("soft_limit=64M,hard_limit=77M", threads=32)
        clients = [self.connect(server) for _ in range(32)]
        empty = server.memory()
        popular: list[int] = []
        stored = 0
        for size, total in [(100, LIMIT), (5000, 8 * LIMIT), (100, LIMIT)]:
            batch = 50 if size > 1000 else 1000
            for turn in range(total // size // batch):
                client, keys = clients[turn % 32], range(stored, stored + batch)
                stored += batch
                self.assertEqual(client.pipeline(["SET", key, b"v" * size] for key in keys), [OK] * batch)
                if stored * size < LIMIT / 2:
                    popular += keys[::50]
                # Each is read several times while the others are replaced once, even during a shift.
                self.assertNotIn(None, client.pipeline(["GET", key] for key in popular[turn % 24 :: 24]))
            self.assertGreater(clients[0].info()["gc_bytes"], 0.65 * LIMIT)
        self.assertLess(server.memory("VmHWM") - empty, 1.15 * LIMIT)

    def test_containers_go_too_when_the_limit_falls_on_an_idle_server(self) -> None:
        client = self.connect(self.start())
        for key in range(0, 600, 3):
            members = [b"%01000d" % member for member in range(60)]
            client.pipeline([["RPUSH", key, *members], ["HSET", key + 1, *members], ["SADD", key + 2, *members]])
        self.assertEqual(client.call("CONFIG", "SET", "soft_limit", "16M"), OK)
        self.wait_until(lambda: client.info()["gc_bytes"] < 16 * MIB)
        self.assertGreater(client.info()["gc_bytes"], 8 * MIB)

    def test_pprof_fetches_a_profile_that_was_turned_on_meanwhile(self) -> None:
        server = self.start()
        client = self.connect(server)
        self.assertEqual(client.call("CONFIG", "SET", "sample", "16K"), OK)
        stored = self.load(client, 1016, 30 * MIB)
        with tempfile.TemporaryDirectory() as folder:
            url = f"http://127.0.0.1:{server.port}/debug/pprof/heap?gc=1"
            top = subprocess.run(["go", "tool", "pprof", "-top", "-unit=B", url], capture_output=True, text=True, check=True,
                                 env=os.environ | {"PPROF_TMPDIR": folder, "NO_PROXY": "127.0.0.1"}).stdout
        amount, function = re.findall(r"^ *(\d+)B .*% +(\w+)$", top, re.MULTILINE)[0]
        self.assertEqual(function, "string_new")
        self.assertAlmostEqual(int(amount) / stored / 1024, 1, delta=0.15)
