"""Starts a server on a free loopback port, and stops it again."""

import os
import resource
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from client import Client

DEFAULT_BUILD = Path(__file__).resolve().parents[3] / "build"
MIB = 1024 * 1024


class ServerError(Exception):
    pass


@dataclass(frozen=True)
class Server:
    pid: int
    port: int

    def connect(self) -> Client:
        return Client(self.port)

    def memory(self, field: str = "VmRSS") -> int:
        """Bytes, from /proc: VmRSS is the resident size and VmHWM its peak."""
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def tool(self, name: str, *arguments: object) -> list[str]:
        """The command line that aims redis-cli or redis-benchmark at this server."""
        return [name, "-h", "127.0.0.1", "-p", str(self.port), *map(str, arguments)]


def program_in(build: Path, name: str) -> Path:
    program = build / "bench" / "server" / name
    if not program.is_file():
        raise SystemExit(
            f"{program} is missing. Build it: cmake -B {build} && cmake --build {build} -t {name}"
        )
    return program.resolve()


@contextmanager
def running(process: subprocess.Popen[bytes]) -> Iterator[None]:
    with process:
        try:
            yield
        finally:
            process.terminate()
            try:
                process.wait(timeout=60)
            except subprocess.TimeoutExpired:
                process.kill()


@contextmanager
def kv_server(
    program: Path, options: str | None = None, descriptors: int | None = None, threads: int = 1
) -> Iterator[Server]:
    """Raises ServerError unless the server ends cleanly and leaves stderr, where misuse goes, empty.

    Without `options` the server inherits GENGC_OPTIONS.
    """

    def limit_descriptors() -> None:
        if descriptors is not None:
            resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))

    environment = os.environ | ({} if options is None else {"GENGC_OPTIONS": options})
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [program, "--port", "0", "--threads", str(threads)],
            stdout=subprocess.PIPE,
            stderr=log,
            env=environment,
            preexec_fn=limit_descriptors,
        )
        try:
            with running(process):
                assert process.stdout is not None
                yield Server(process.pid, int(process.stdout.readline().rpartition(b":")[2]))
        finally:
            log.seek(0)
            complaints = log.read(8192).decode(errors="replace")
            if process.returncode != 0 or complaints:
                raise ServerError(f"{program.name} ended with status {process.returncode}\n{complaints}")


@contextmanager
def redis_server() -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        settings = [
            "--bind",
            "127.0.0.1",
            "--port",
            str(port),
            "--save",
            "",
            "--appendonly",
            "no",
            "--dir",
            folder,
        ]
        log = Path(folder) / "log"
        log.touch()
        program = shutil.which("redis-server") or Path(__file__).resolve().parents[3] / "build-tools/redis-server"
        process = subprocess.Popen([program, *settings, "--logfile", str(log)])
        with running(process):
            while "Ready to accept connections" not in log.read_text():
                if process.poll() is not None:
                    raise ServerError(f"redis-server did not start\n{log.read_text()}")
                time.sleep(0.02)
            yield Server(process.pid, port)
