"""Requests in pieces, past the limits, and malformed."""

from client import OK, PONG, encode
from fixture import ServerTest
from servers import MIB


class Protocol(ServerTest):
    def setUp(self) -> None:
        self.server = self.start()
        self.bystander = self.connect(self.server)

    def test_a_request_may_be_cut_anywhere(self) -> None:
        client = self.connect(self.server)
        data = encode(["RPUSH", "list", "", "a\r\n", "0123456789"]) + b'RPOP "list" 3\r\n'
        for index in range(len(data)):
            client.socket.sendall(data[index : index + 1])
            # The round trip lets the server take each byte alone.
            self.assertEqual(self.bystander.call("PING"), PONG)
        self.assertEqual([client.read(), client.read()], [3, [b"0123456789", b"a\r\n", b""]])

    def test_a_bad_request_ends_only_its_own_connection(self) -> None:
        self.bystander.call("SET", "kept", "value")
        for data, cause in [
            (b"*1048577\r\n", b"more than 1048576 arguments"),
            (b"*1\r\n$9223372036854775807\r\n", b"larger than 64 MiB"),
            (encode(["SET", "kept", b"x" * (64 * MIB)]), b"larger than 64 MiB"),
            (encode(["MSET", "kept", b"x" * (32 * MIB), "b", b"x" * (32 * MIB)]), b"larger than 64 MiB"),
            (b"x" * 65536 + b"\n", b"too big inline request"),
            (b"*" + b"1" * 70_000, b"too big mbulk count string"),
            (b"*1\r\n$" + b"1" * 70_000, b"too big bulk count string"),
            (b"*1\n", b"invalid multibulk length"),
            (b"*3\r\n$3\r\nSET\r\n$4\r\nkept\r\n$1\r\nlonger\r\n", b"expected CRLF"),
        ]:
            with self.subTest(data[:30]), self.server.connect() as client:
                client.socket.sendall(b"PING\r\n" + data + b"FLUSHALL\r\n")
                self.assertEqual(client.read(), PONG)
                self.assert_error(client.read(), cause)
                self.assertEqual(client.stream.read(), b"")
                self.assertEqual(self.bystander.call("GET", "kept"), b"value")

    def test_requests_at_the_limits_are_served(self) -> None:
        value = b"v" * (64 * MIB - len(b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$67108832\r\n\r\n"))
        self.assertEqual(self.bystander.call("SET", "k", value), OK)
        self.assertTrue(self.bystander.call("GET", "k") == value)
        self.assertEqual(self.bystander.call("DEL", *[b"k"] * (2**20 - 1)), 1)
        self.bystander.socket.sendall(b"ECHO " + b"x" * 65529 + b"\r\n")
        self.assertEqual(self.bystander.read(), b"x" * 65529)

    def test_a_long_pipeline_may_be_sent_before_any_reply_is_read(self) -> None:
        texts = [b"%d" % number * 2000 for number in range(4000)]
        self.assertTrue(self.bystander.pipeline(["ECHO", text] for text in texts) == texts)

    def test_expiry_is_refused(self) -> None:
        self.assert_error(self.bystander.call("SET", "k", "v", "EX", 10), b"cannot expire")
        self.assertIsNone(self.bystander.call("GET", "k"))
