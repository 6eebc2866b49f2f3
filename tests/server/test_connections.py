"""Starting the server, and the life of its connections."""

import os
import socket
import subprocess
from pathlib import Path

from client import OK, PONG, Error
from fixture import PROGRAM, ServerTest
from servers import MIB, Server


def descriptors(server: Server) -> int:
    return len(os.listdir(f"/proc/{server.pid}/fd"))


class Connections(ServerTest):
    def test_it_listens_on_loopback_only(self) -> None:
        server = self.start()
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        listening = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{server.port:04X}")]
        self.assertEqual(listening, [f"0100007F:{server.port:04X}"])

    def test_a_bad_start_names_its_cause(self) -> None:
        for arguments, options, cause in [
            (["--port", "65536"], "", "0 to 65535"),
            (["--port"], "", "usage"),
            (["--threads", "0"], "", "1 to 64"),
            (["--threads=65"], "", "1 to 64"),
            (["--threads=2", f"--port={self.start(threads=2).port}"], "", "Address already in use"),
            (["--prot", "0"], "", "usage"),
            ([f"--port={self.start().port}"], "", "Address already in use"),
            (["--port", "0"], "tenur=2", "tenure"),
        ]:
            environment = os.environ | {"GENGC_OPTIONS": options}
            run = subprocess.run(
                [PROGRAM, *arguments], env=environment, capture_output=True, text=True, timeout=60
            )
            self.assertIn(run.returncode, (1, 2))
            self.assertIn(cause, run.stderr)

    def test_the_peer_sees_the_close_before_the_finalizer_runs(self) -> None:
        server = self.start("auto=off,finalizers=manual")
        with server.connect() as client:
            client.socket.shutdown(socket.SHUT_WR)
            self.assertEqual(client.stream.read(), b"")
        with server.connect() as client:
            self.assertEqual(client.call("QUIT"), OK)
            self.assertEqual(client.stream.read(), b"")

    def test_a_finalizer_closes_the_socket(self) -> None:
        server = self.start("minor=1G,major=1G,idle=off")
        observer = self.connect(server)
        observer.call("PING")
        before = descriptors(server)
        for _ in range(20):
            with server.connect() as client:
                client.socket.shutdown(socket.SHUT_WR)
                client.stream.read()
        observer.call("PING")
        self.assertEqual(descriptors(server), before + 20)
        self.assertEqual(observer.call("GC", "COLLECT"), OK)
        self.assertEqual(descriptors(server), before)

    def test_descriptors_do_not_run_out(self) -> None:
        for options in ["", "minor=1G,major=1G,finalizers=manual", "verify=on,minor=64K,major=128K"]:
            server = self.start(options, descriptors=64)
            for number in range(1, 300):
                with server.connect() as client:
                    self.assertEqual(client.call("INCR", "visits"), number)

    def test_too_many_clients_are_told_so(self) -> None:
        server = self.start(descriptors=64)
        clients = [self.connect(server) for _ in range(32)]
        self.assertEqual(self.connect(server).read(), Error(b"ERR max number of clients reached"))
        clients.pop().close()
        self.assertEqual([client.call("PING") for client in clients], [PONG] * 31)
        self.assertEqual(self.connect(server).call("PING"), PONG)

    def test_a_client_that_does_not_read_holds_bounded_memory(self) -> None:
        server = self.start()
        observer, deaf = self.connect(server), self.connect(server)
        observer.call("SET", "big", b"x" * MIB)
        requests = (b"GET big" + b" " * 1015 + b"\r\n") * 1024
        deaf.socket.settimeout(1)
        with self.assertRaises(TimeoutError):
            for _ in range(256):
                deaf.socket.sendall(requests)
        observer.call("GC", "COLLECT")
        self.assertLess(observer.info()["gc_bytes"], 160 * MIB)
        deaf.close()
        self.wait_until(
            lambda: observer.call("GC", "COLLECT") == OK and observer.info()["gc_bytes"] < 4 * MIB
        )
