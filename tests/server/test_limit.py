"""At hard_limit the server refuses to grow, keeps serving, and recovers."""

from client import OK, PONG, Client, Error
from fixture import ServerTest
from servers import MIB

VALUE = b"v" * 1000


class Limit(ServerTest):
    def setUp(self) -> None:
        self.server = self.start("hard_limit=16M")
        self.client = self.connect(self.server)

    def fill(self, client: Client) -> int:
        """Stores the keys 0, 1, 2 and on until it is refused. Returns how many it stored."""
        for start in range(0, 16 * MIB // len(VALUE) + 10, 10):
            for key, reply in enumerate(client.pipeline(["SET", start + i, VALUE] for i in range(10)), start):
                if reply != OK:
                    self.assert_error(reply, b"OOM")
                    client.call("DEL", *range(key, start + 10))
                    return key
        self.fail("the limit was never reached")

    def test_it_serves_at_the_limit(self) -> None:
        stored = self.fill(self.client)
        self.assertGreater(stored * len(VALUE), 8 * MIB)
        self.assertLessEqual(self.client.info()["gc_committed_bytes"], 16 * MIB)
        self.assertEqual(self.client.call("DBSIZE"), stored)
        for _ in range(10):
            with self.server.connect() as visitor:
                self.assertEqual(visitor.call("GET", stored - 1), VALUE)

    def test_it_recovers_after_del(self) -> None:
        stored = self.fill(self.client)
        with self.server.connect() as visitor:
            self.assertEqual(visitor.call("DEL", *range(0, 2000, 2)), 1000)
            self.assertEqual(visitor.pipeline(["SET", f"new{key}", VALUE] for key in range(800)), [OK] * 800)
            self.assertEqual(visitor.call("DBSIZE"), stored - 200)

    def test_requests_at_the_limit_do_not_each_cost_a_major(self) -> None:
        self.fill(self.client)
        self.assertEqual(self.client.call("CONFIG", "SET", "hard_limit", "8M"), OK)
        before = self.client.info()["gc_majors"]
        self.assertEqual(self.client.pipeline(["DEL", key] for key in range(200)), [1] * 200)
        self.assertLess(self.client.info()["gc_majors"], before + 10)

    def test_it_recovers_after_flushall_again_and_again(self) -> None:
        first = self.fill(self.client)
        for _ in range(3):
            with self.server.connect() as visitor:
                self.assertEqual(visitor.call("FLUSHALL"), OK)
            self.assertGreater(self.fill(self.client), 0.9 * first)

    def test_a_request_that_does_not_fit_is_skipped(self) -> None:
        replies = self.client.pipeline([["MSET", "a", "b", "big", b"PING\r\n" * (4 * MIB)], ["DBSIZE"]])
        self.assert_error(replies[0], b"OOM")
        self.assertEqual(replies[1], 0)

    def test_a_reply_that_does_not_fit_loses_nothing(self) -> None:
        self.client.pipeline(["RPUSH", "list", b"x" * 100_000] for _ in range(40))
        self.fill(self.client)
        replies = self.client.pipeline([["PING"], ["LPOP", "list", 40], ["PING"]])
        self.assertEqual(replies[::2], [PONG, PONG])
        self.assert_error(replies[1], b"OOM")
        self.assertEqual(self.client.call("CONFIG", "SET", "hard_limit", "off"), OK)
        self.assertTrue(self.client.call("LPOP", "list", 99) == [b"x" * 100_000] * 40)

    def test_a_limit_far_below_the_heap_can_be_lifted(self) -> None:
        self.fill(self.client)
        self.assertEqual(self.client.call("CONFIG", "SET", "hard_limit", "1M"), OK)
        crowd = [self.connect(self.server) for _ in range(12)]
        self.assertEqual(crowd[-1].read(), Error(b"OOM no memory for another client"))
        self.assertEqual(crowd[0].call("DEL", 0, 1), 2)
        self.assertEqual(crowd[0].call("CONFIG", "SET", "hard_limit", "64M"), OK)
        self.assertEqual(self.connect(self.server).call("SET", "big", b"x" * MIB), OK)
