"""Every reply is the one that Debian's redis-server gives."""

import itertools
import shlex
import socket

from client import encode
from fixture import ServerTest
from model import EVERY_COMMAND, Load
from servers import Server, redis_server

NAMES = [*EVERY_COMMAND.split(), "PING", "ECHO", "FLUSHALL", "INCRBY"]
ONE_OF_EACH = ["FLUSHALL", "SET string 7", "RPUSH list a b c d", "HSET hash 1 v", "SADD set 1"]
NUMBERS = ["0", "1", "-1", "3", "4", "-4", "-5", "-0", "+1", "01", " 1", "1 ", "1.0", "", "-", "x", "1\0"] + [
    str(number)
    for number in (2**63 - 2, 2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 2**64, 10**30)
]


def conversation(server: Server, data: bytes) -> bytes:
    with server.connect() as client:
        client.socket.sendall(data)
        client.socket.shutdown(socket.SHUT_WR)
        return client.stream.read()


class Replies(ServerTest):
    threads = 1

    def setUp(self) -> None:
        self.servers = [self.start(threads=self.threads), self.enterContext(redis_server())]
        self.clients = [self.connect(server) for server in self.servers]

    def compare(self, *commands: list[str]) -> None:
        """Runs the commands on one key of each kind, then looks at those keys."""
        afterwards = ["DBSIZE", "GET string", "GET none", "LRANGE list 0 -1", "HGET hash 1", "SADD set 1 2"]
        script = [*map(shlex.split, ONE_OF_EACH), *commands, *map(shlex.split, afterwards)]
        ours, theirs = (client.pipeline(script) for client in self.clients)
        self.assertEqual(ours, theirs, commands)

    def test_each_command_with_each_kind_and_count(self) -> None:
        for name, key, count in itertools.product(NAMES, ["string", "list", "hash", "set", "none"], range(7)):
            self.compare([name.title(), *[key, "1", "2", "1", "3", "4"][:count]])

    def test_integers(self) -> None:
        for number in NUMBERS:
            self.compare(["SET", "string", number], ["INCR", "string"], ["INCR", "string"])
            self.compare(["INCRBY", "string", number], ["INCRBY", "string", number], ["INCRBY", "list", number])
            for name, key in itertools.product(["LPOP", "RPOP"], ["list", "none", "hash"]):
                self.compare([name, key, number])
        for first, last in itertools.product(NUMBERS, repeat=2):
            self.compare(["LRANGE", "list", first, last], ["LRANGE", "hash", first, last])

    def test_options_of_set_and_flushall(self) -> None:
        for key, *options in itertools.product(
            ["string", "list", "none"], *[["nx", "XX", "get", "keepttl", "ex"]] * 2
        ):
            if options[0] != "ex":
                self.compare(["SET", key, "new", *options])
        for options in [["async"], ["SYNC"], ["sync", "sync"], ["now"]]:
            self.compare(["FLUSHALL", *options])

    def test_transactions(self) -> None:
        steps = ["MULTI", "EXEC", "DISCARD", "INCR string", "INCR list", "GET string", "nope", "GET", "MULTI 1"]
        for script in itertools.product(steps, repeat=3):
            self.compare(*map(shlex.split, ["MULTI", *script, "EXEC"]))

    def test_what_clients_send_first(self) -> None:
        self.compare(["SELECT", "0"], ["SELECT", "x"], ["SELECT", "99"], ["SELECT"], ["HELLO", "x"], ["HELLO", "4"])
        self.compare(["CLIENT", "SETNAME", "a"], ["CLIENT", "SETNAME"], ["CLIENT"])

    def test_empty_and_binary_strings(self) -> None:
        for text in ["", "\0", "a\r\nb\0c", "é" * 100_000]:
            self.compare(
                ["MSET", text, text, "string", text], ["GET", text], ["ECHO", text], ["DEL", text, text]
            )
            self.compare(["HSET", "hash", text, text], ["HGET", "hash", text], ["LPUSH", "list", text])

    def test_unknown_commands(self) -> None:
        for words in [
            [""],
            ["nope"],
            ["no\r\npe", "a\nb", ""],
            ["x" * 300, "y" * 100, "z" * 100, "w"],
            ["get\0", "a\0b"],
        ]:
            self.compare(words)
        self.compare(["nope", *"a" * 80], ["CONFIG"], ["CONFIG", "GET"], ["CONFIG", "SET", "a"])
        self.compare(["CONFIG", "SET", "a", "b", "c"], ["CONFIG", "GET", "nothing"])
        self.compare(["CONFIG", "GET", "save"], ["CONFIG", "GET", "appendonly"])

    def test_raw_input(self) -> None:
        for data in [
            b"PING\r\nping\n\r\n\n \t echo  \t a \r\n",
            b'ECHO "a b\\n\\x41\\xzz\\"\\\\\\q"\r\nECHO \'a\\\'b\\n"\'\r\nECHO ""\r\nECHO a"b c"\r\n',
            b'ECHO "open\r\nPING\r\n',
            b'ECHO "a"b\r\n',
            b"ECHO 'a\\\n",
            b"*0\r\n*-1\r\n*-7\r\nPING\r\n",
            b"*x\r\nPING\r\n",
            b"*\r\n",
            b"*01\r\n",
            b"*1\r\n:4\r\n",
            b"*1\r\n\r\n",
            b"*1\r\n$-1\r\n",
            b"*1\r\n$x\r\n",
            b"*1\r\n$99999999999999999999\r\n",
            b"PING\r\n*2\r\n$4\r\nECHO\r\n$5\r\nab",
            b"PING\r\nQUIT\r\nPING\r\n",
            encode(["SET", "/metrics", "HTTP/1.1"]) + b"GET /metrics\r\n",
        ]:
            ours, theirs = (conversation(server, data) for server in self.servers)
            self.assertEqual(ours, theirs, data)

    def test_resp3(self) -> None:
        data = (b"HELLO 3\r\nECHO start\r\nGET none\r\nLPOP none 2\r\nCONFIG GET save\r\nCONFIG GET nothing\r\n"
                b"MULTI\r\nRPUSH list a\r\nLRANGE list 0 -1\r\nHGET none a\r\nEXEC\r\n")
        ours, theirs = (conversation(server, data).partition(b"start") for server in self.servers)
        self.assertRegex(ours[0], rb"(?s)^%.*proto\r\n:3\r\n")
        self.assertEqual(ours[2], theirs[2])
        for _ in range(10):
            self.assertEqual(conversation(self.servers[0], b"GET none\r\nHELLO 3\r\n")[:5], b"$-1\r\n")

    def test_both_follow_the_model(self) -> None:
        for client in self.clients:
            self.assert_follows_model(client, Load(300, 0, 40, EVERY_COMMAND), 20_000)


class RepliesWithThreads(Replies):
    threads = 3
