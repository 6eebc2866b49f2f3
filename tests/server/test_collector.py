"""Data survives redis-benchmark and redis-cli, however the collector is set."""

import subprocess

from fixture import ServerTest
from model import EVERY_COMMAND, Load
from servers import Server

TINY = "minor=4K,major=16K"
CHECKED = "verify=on,stress=on"
BENCHMARKS = "ping,set,get,incr,lpush,rpush,lpop,rpop,sadd,hset,lrange_100,mset"


class Collector(ServerTest):
    def run_tool(self, server: Server, *words: object, stdin: bytes = b"") -> bytes:
        run = subprocess.run(
            server.tool(str(words[0]), *words[1:]), input=stdin, capture_output=True, timeout=100
        )
        self.assertEqual((run.returncode, run.stderr), (0, b""))
        return run.stdout

    def drive(self, options: str, requests: int, keys: int) -> dict[str, int]:
        server = self.start(options)
        binary = bytes(range(256)) * 300
        self.run_tool(server, "redis-cli", "-x", "SET", "binary", stdin=binary)
        piped = self.run_tool(server, "redis-cli", "--pipe", stdin=b"RPUSH mine a b\r\nLPUSH mine c\r\n")
        self.assertIn(b"errors: 0, replies: 2", piped)

        self.run_tool(
            server, "redis-benchmark", "-q", "-t", BENCHMARKS, "-n", requests, "-r", keys, "-c", 5, "-P", 4
        )

        self.assertEqual(self.run_tool(server, "redis-cli", "--raw", "GET", "binary"), binary + b"\n")
        self.assertEqual(self.run_tool(server, "redis-cli", "LRANGE", "mine", 0, -1), b"c\na\nb\n")
        client = self.connect(server)
        counters = client.pipeline(["GET", f"counter:{key:012}"] for key in range(keys))
        self.assertEqual(sum(int(counter) for counter in counters if isinstance(counter, bytes)), requests)
        # redis-benchmark stores one value everywhere, and refills its list for LRANGE.
        value = client.call("LPOP", "mylist")
        self.assertEqual(client.call("LRANGE", "mylist", 0, -1), [value] * (requests - 1))
        self.assertEqual(client.pipeline(["GET", f"key:{key:012}"] for key in range(keys)), [value] * keys)
        self.assertEqual(client.call("GC", "VERIFY"), 0)
        return client.info()

    def test_tools_on_the_defaults(self) -> None:
        self.assertGreater(self.drive("", 10_000, 2_000)["gc_minors"], 0)

    def test_tools_with_tiny_thresholds(self) -> None:
        info = self.drive(TINY, 4_000, 1_000)
        self.assertGreater(info["gc_minors"], 100)
        self.assertGreater(info["gc_majors"], 1)

    def test_tools_under_verify_and_stress(self) -> None:
        self.drive(CHECKED, 100, 20)

    def test_the_model_in_each_mode(self) -> None:
        for options in [TINY, f"{TINY},tenure=3", f"{TINY},early_free=off", "mode=incremental,cycle=0%"]:
            with self.subTest(options):
                self.assert_follows_model(
                    self.connect(self.start(options)), Load(3_000, 0, 200, EVERY_COMMAND), 8_000
                )

    def test_no_link_is_missed(self) -> None:
        for options, load, count in [
            (CHECKED, Load(30, 0, 40, EVERY_COMMAND), 600),
            (f"{CHECKED},tenure=2", Load(1, 0, 40, "LPUSH RPUSH LPOP RPOP LRANGE DEL"), 600),
            ("verify=on,minor=16K,major=64K", Load(2_000, 0, 40, EVERY_COMMAND + " MSET" * 8), 4_000),
        ]:
            with self.subTest(options):
                client = self.connect(self.start(options))
                self.assert_follows_model(client, load, count)
                self.assertEqual(client.pipeline([["FLUSHALL"], ["GC", "COLLECT"], ["GC", "VERIFY"]])[-1], 0)

    def test_all_that_was_stored_is_reclaimed(self) -> None:
        client = self.connect(self.start(TINY))
        client.call("GC", "COLLECT")
        before = client.info()["gc_objects"]
        self.assert_follows_model(client, Load(3_000, 0, 200, EVERY_COMMAND), 8_000)
        client.pipeline([["FLUSHALL"], ["GC", "COLLECT"]])
        self.assertEqual(client.info()["gc_objects"], before)
