"""A real client library works, with what it sends unasked."""

from concurrent.futures import ThreadPoolExecutor

import redis
from client import OK, Status
from fixture import ServerTest


class Clients(ServerTest):
    def library(self, port: int) -> redis.Redis:
        return self.enterContext(redis.Redis("127.0.0.1", port, db=0, client_name="test"))

    def test_counters_and_pipelines(self) -> None:
        store = self.library(self.start("verify=on").port)
        self.assertEqual([store.incr("hits"), store.incr("hits", 41)], [1, 42])
        for transaction in [True, False]:
            replies = store.pipeline(transaction).set("a", 1).incr("a").rpush("jobs", "x").lpop("jobs").execute()
            self.assertEqual(replies, [True, 2, 1, b"x"])
        self.assertEqual(store.info()["db0"]["keys"], 2)

    def test_the_handshake(self) -> None:
        client = self.connect(self.start())
        self.assert_error(client.call("HELLO", 4), b"NOPROTO")
        for words in [[], [2], [2, "SETNAME", "a"]]:
            reply = client.call("HELLO", *words)
            assert isinstance(reply, list)
            self.assertEqual(dict(zip(reply[::2], reply[1::2]))[b"proto"], 2)
        self.assert_error(client.call("HELLO", 2, "AUTH", "a", "b"), b"no authentication")
        self.assertEqual(client.call("CLIENT", "SETINFO", "LIB-NAME", "a"), OK)
        self.assert_error(client.call("CLIENT", "KILL"), b"unknown subcommand")
        self.assert_error(client.call("SELECT", 1), b"out of range")

    def test_no_thread_sees_half_a_transaction(self) -> None:
        port = self.start(threads=3).port

        def write() -> None:
            store = self.library(port)
            for _ in range(300):
                pipeline = store.pipeline().incr("even")
                for _ in range(20):
                    pipeline.get("even")
                self.assertEqual(pipeline.incr("even").execute()[-1] % 2, 0)

        def read() -> None:
            store = self.library(port)
            self.assertEqual({int(store.get("even") or 0) % 2 for _ in range(3000)}, {0})

        with ThreadPoolExecutor(6) as pool:
            for job in [pool.submit(each) for each in [write, read] * 3]:
                job.result()
        self.assertEqual(self.library(port).get("even"), b"1800")

    def test_a_transaction_ends_with_its_connection(self) -> None:
        server = self.start("verify=on")
        for _ in range(10):
            with server.connect() as client:
                self.assertEqual(client.pipeline([["GET", "a"], ["MULTI"], ["SET", "a", 1]]), [None, OK, Status(b"QUEUED")])
        self.assertEqual(self.connect(server).call("GC", "VERIFY"), 0)

    def test_a_transaction_past_its_limit_runs_nothing(self) -> None:
        client = self.connect(self.start())
        replies = client.pipeline([["MULTI"], *[["SET", "a", b"x" * 2**25]] * 2, ["EXEC"], ["DBSIZE"]])
        self.assert_error(replies[2], b"64 MiB")
        self.assert_error(replies[3], b"EXECABORT")
        self.assertEqual(replies[4], 0)

    def test_a_reply_that_does_not_fit_fails_alone(self) -> None:
        client = self.connect(self.start("hard_limit=16M"))
        client.pipeline(["RPUSH", "list", b"x" * 100_000] for _ in range(90))
        replies = client.pipeline([["MULTI"], ["INCR", "a"], ["LPOP", "list", 90], ["INCR", "a"], ["EXEC"]])[-1]
        assert isinstance(replies, list)
        self.assertEqual(replies[::2], [1, 2])
        self.assert_error(replies[1], b"OOM")
        self.assertEqual(client.call("RPUSH", "list", "y"), 91)
