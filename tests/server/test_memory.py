"""The event loop alone gives memory back: these tests watch /proc, and send nothing while they wait."""

from client import Client
from fixture import ServerTest
from servers import MIB


class Memory(ServerTest):
    def spike(self, client: Client) -> None:
        client.pipeline(["RPUSH", "list", *[b"x" * 1000] * 100] for _ in range(500))
        client.pipeline(["RPUSH", "list", *[b"x" * 100] * 1000] for _ in range(200))

    def assert_returns(self, options: str, *removal: str) -> None:
        server = self.start(options)
        client = self.connect(server)
        before = server.memory()
        self.spike(client)
        self.assertGreater(server.memory(), before + 64 * MIB)
        client.call(*removal)
        self.wait_until(lambda: server.memory() < before + 16 * MIB)

    def test_after_flushall(self) -> None:
        self.assert_returns("idle=off", "FLUSHALL")

    def test_after_del_and_idleness(self) -> None:
        self.assert_returns("idle=100ms", "DEL", "list")
