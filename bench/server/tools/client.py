"""A small client for the Redis protocol that keeps every kind of reply distinct."""

import socket
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self, Union


@dataclass(frozen=True)
class Status:
    text: bytes


@dataclass(frozen=True)
class Error:
    text: bytes


@dataclass(frozen=True)
class NullArray:
    pass


Reply = Union[Status, Error, NullArray, int, bytes, None, list["Reply"]]
Word = bytes | str | int
OK = Status(b"OK")
PONG = Status(b"PONG")


def encode(command: Sequence[Word]) -> bytes:
    words = [word if isinstance(word, bytes) else str(word).encode() for word in command]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)


class Client:
    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.stream = self.socket.makefile("rb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.stream.close()
        self.socket.close()

    def read(self) -> Reply:
        line = self.stream.readline()
        if not line.endswith(b"\r\n"):
            raise ConnectionError(f"the server ended the connection after {line!r}")
        kind, text = line[:1], line[1:-2]
        if kind in b"+-":
            return Status(text) if kind == b"+" else Error(text)
        number = int(text)
        if kind == b":":
            return number
        if kind == b"*":
            return NullArray() if number < 0 else [self.read() for _ in range(number)]
        if kind == b"$" and number < 0:
            return None
        body = self.stream.read(number)
        if kind != b"$" or self.stream.read(2) != b"\r\n":
            raise ConnectionError(f"a malformed reply starts with {line!r}")
        return body

    def pipeline(self, commands: Iterable[Sequence[Word]]) -> list[Reply]:
        requests = [encode(command) for command in commands]
        self.socket.sendall(b"".join(requests))
        return [self.read() for _ in requests]

    def call(self, *command: Word) -> Reply:
        return self.pipeline([command])[0]

    def text(self, *command: Word) -> str:
        reply = self.call(*command)
        if not isinstance(reply, bytes):
            raise ConnectionError(f"{command} gave {reply}")
        return reply.decode()

    def info(self) -> dict[str, int]:
        """The numbers in INFO."""
        fields = (line.partition(":") for line in self.text("INFO").splitlines())
        return {name: int(value) for name, _, value in fields if value.isdigit()}
