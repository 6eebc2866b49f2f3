"""What the server's tests share. CTest sets KV_BUILD, and puts bench/server/tools on the path."""

import os
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from random import Random

from client import Client, Error, Reply
from model import Load, Model
from servers import Server, kv_server, program_in

BUILD = Path(os.environ["KV_BUILD"])
PROGRAM = program_in(BUILD, "gengc-kv")
REPOSITORY = Path(__file__).resolve().parents[2]


class ServerTest(unittest.TestCase):
    def start(self, options: str = "", descriptors: int | None = None, threads: int = 1) -> Server:
        """The test fails if this server crashes, or if its collector reports anything."""
        return self.enterContext(kv_server(PROGRAM, options, descriptors, threads))

    def connect(self, server: Server) -> Client:
        return self.enterContext(server.connect())

    def assert_error(self, reply: Reply, words: bytes) -> None:
        assert isinstance(reply, Error), reply
        self.assertIn(words, reply.text)

    def assert_follows_model(self, client: Client, load: Load, count: int) -> None:
        random, model = Random(1), Model()
        for make in (lambda: [load.command(random) for _ in range(count)], model.read_back):
            commands = make()
            for command, reply in zip(commands, client.pipeline(commands)):
                self.assertEqual(reply, model.run(command), command)

    def wait_until(self, condition: Callable[[], bool]) -> None:
        """The deadline only ends a test that would hang."""
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline, "the condition never held")
            time.sleep(0.01)
