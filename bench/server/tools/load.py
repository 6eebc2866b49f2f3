"""Runs redis-benchmark against a server, and reads its report."""

import argparse
import re
import subprocess
from dataclasses import dataclass

from servers import Server, ServerError


@dataclass(frozen=True)
class Report:
    per_second: float
    percentile_999_ms: float
    longest_ms: float


def count(text: str) -> int:
    """An argument such as 5000000, 5,000,000 or 5_000_000."""
    if not re.fullmatch(r"[1-9]\d*|[1-9]\d{0,2}([,_]\d{3})+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text.replace(",", ""))


def benchmark(server: Server, test: str, requests: int, keys: int, value_size: int, pipeline: int) -> Report:
    """One of redis-benchmark's tests, from its default 50 clients."""
    return send(server, ["-t", test, "-d", str(value_size)], requests, keys, pipeline)


def send(server: Server, words: list[str], requests: int, keys: int, pipeline: int) -> Report:
    """The same for any command, in which redis-benchmark replaces __rand_int__ with a number below `keys`."""
    command = server.tool("redis-benchmark", "-n", requests, "-r", keys, "-P", pipeline, *words)
    run = subprocess.run(command, capture_output=True, text=True)
    throughput = re.search(r"throughput summary: (\S+)", run.stdout)
    if run.returncode != 0 or run.stderr or throughput is None:
        raise ServerError(f"redis-benchmark failed: {run.stderr}")
    # The report lists percentiles in halving steps; the first from 99.9 upward is normally 99.902.
    steps = re.findall(r"([\d.]+)% <= ([\d.]+) milliseconds", run.stdout.partition("Cumulative")[0])
    tail = [float(milliseconds) for percent, milliseconds in steps if float(percent) >= 99.9]
    return Report(float(throughput[1]), tail[0], tail[-1])
