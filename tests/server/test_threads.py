"""With --threads, several event loops serve one store."""

from concurrent.futures import ThreadPoolExecutor

from client import OK, Client
from fixture import ServerTest
from model import EVERY_COMMAND, Load

CLIENTS = 8


class Threads(ServerTest):
    def clients(self, options: str = "") -> list[Client]:
        server = self.start(options, threads=4)
        return [self.connect(server) for _ in range(CLIENTS)]

    def test_replies_follow_the_model(self) -> None:
        for options in ("", "background=on,minor=4K,major=64K"):
            client = self.clients(options)[0]
            self.assert_follows_model(client, Load(300, 0, 200, EVERY_COMMAND), 5000)
            self.assertEqual(client.call("GC", "VERIFY"), 0)

    def test_increments_add_up(self) -> None:
        def increment(client: Client) -> list[object]:
            return [reply for _ in range(20) for reply in client.pipeline([("INCR", "counter")] * 100)]

        clients = self.clients()
        with ThreadPoolExecutor(CLIENTS) as pool:
            replies = {reply for some in pool.map(increment, clients) for reply in some}
        self.assertEqual(replies, set(range(1, CLIENTS * 2000 + 1)))

    def test_readers_miss_no_key_while_the_table_grows(self) -> None:
        writer, *readers = self.clients()
        stable = [b"stable:%d" % number for number in range(200)]
        self.assertEqual(writer.call("MSET", *(word for key in stable for word in (key, key))), OK)

        def read(client: Client) -> None:
            for _ in range(30):
                self.assertEqual(list(client.pipeline([("GET", key) for key in stable])), stable)

        with ThreadPoolExecutor(CLIENTS) as pool:
            reading = [pool.submit(read, client) for client in readers]
            for start in range(0, 20000, 200):
                list(writer.pipeline([("SET", b"new:%d" % number, b"x") for number in range(start, start + 200)]))
            for done in reading:
                done.result()
