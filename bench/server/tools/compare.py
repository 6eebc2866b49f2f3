#!/usr/bin/python3
"""Compares gengc-kv, boehm-kv and redis-server under redis-benchmark, and prints a Markdown table."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from client import OK
from load import benchmark, count
from servers import DEFAULT_BUILD, MIB, Server, ServerError, kv_server, program_in, redis_server


@dataclass(frozen=True)
class Sample:
    thousands_a_second: float
    cpu_us: float
    percentile_999_ms: float
    longest_ms: float
    peak_rss_mib: float


def store_every_key(server: Server, keys: int, value_size: int) -> None:
    """redis-benchmark draws keys at random, so it leaves some of them out."""
    value = b"x" * value_size
    with server.connect() as client:
        for start in range(0, keys, 1000):
            pairs = ((b"key:%012d" % key, value) for key in range(start, min(start + 1000, keys)))
            if client.call("MSET", *(word for pair in pairs for word in pair)) != OK:
                raise ServerError("MSET failed")
        if client.call("DBSIZE") != keys:
            raise ServerError(f"the server does not hold {keys} keys")


def phases(server: Server, arguments: argparse.Namespace) -> Iterator[tuple[str, Sample]]:
    def measure(test: str, requests: int) -> Sample:
        cpu_before = server.cpu_seconds()
        report = benchmark(server, test, requests, arguments.keys, arguments.value_size, arguments.pipeline)
        cpu_us = (server.cpu_seconds() - cpu_before) / requests * 1e6
        peak = server.memory("VmHWM") / MIB
        return Sample(report.per_second / 1000, cpu_us, report.percentile_999_ms, report.longest_ms, peak)

    yield "SET, from empty", measure("set", arguments.keys)
    store_every_key(server, arguments.keys, arguments.value_size)
    yield "SET, all keys present", measure("set", arguments.requests or arguments.keys)
    yield "GET", measure("get", arguments.requests or arguments.keys)


def cell(samples: list[Sample], field: str, digits: int) -> str:
    values = [getattr(sample, field) for sample in samples]
    spread = f" ({min(values):.{digits}f}–{max(values):.{digits}f})" if len(values) > 1 else ""
    return f"{median(values):.{digits}f}{spread}"


def contenders(arguments: argparse.Namespace) -> dict[str, Callable[[], AbstractContextManager[Server]]]:
    gengc = partial(kv_server, program_in(arguments.build, "gengc-kv"), threads=arguments.threads)
    if arguments.options:
        return {f"`{options}`": partial(gengc, options) for options in arguments.options}
    boehm = partial(kv_server, program_in(arguments.build, "boehm-kv"), threads=arguments.threads)
    return {"gengc-kv": gengc, "boehm-kv": boehm, "redis-server": redis_server}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=DEFAULT_BUILD, help="the CMake build folder")
    parser.add_argument("--keys", type=count, default=5_000_000, help="default 5,000,000")
    parser.add_argument(
        "--requests", type=count, help="in each phase after the first; default: as many as keys"
    )
    parser.add_argument("--value-size", type=count, default=64, help="bytes; default 64")
    parser.add_argument(
        "--pipeline", type=count, default=16, help="requests a client has in flight; default 16"
    )
    parser.add_argument("--threads", type=count, default=1, help="of gengc-kv and boehm-kv; default 1")
    parser.add_argument("--runs", type=count, default=5, help="interleaved; default 5")
    parser.add_argument(
        "--options", nargs="+", metavar="TEXT", help="compare gengc-kv with itself, under each GENGC_OPTIONS"
    )
    arguments = parser.parse_args()
    starters = contenders(arguments)
    samples: dict[str, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    for run in range(arguments.runs):
        for name, start in starters.items():
            print(f"run {run + 1} of {arguments.runs}: {name}", file=sys.stderr)
            with start() as server:
                for phase, sample in phases(server, arguments):
                    samples[phase][name].append(sample)

    print(
        f"{arguments.keys:,} keys, values of {arguments.value_size} bytes, 50 clients, pipelines of "
        f"{arguments.pipeline}. Median (range) of {arguments.runs}.\n\n"
        "| Phase | Server | Thousand requests/s | Server CPU, µs a request | 99.9th percentile, ms "
        "| Longest reply, ms | Peak RSS, MiB |\n|---|---|--:|--:|--:|--:|--:|"
    )
    columns = {
        "thousands_a_second": 0,
        "cpu_us": 2,
        "percentile_999_ms": 1,
        "longest_ms": 1,
        "peak_rss_mib": 0,
    }
    for phase, by_server in samples.items():
        for name, runs in by_server.items():
            print(f"| {phase} | {name} |", " | ".join(cell(runs, *column) for column in columns.items()), "|")


if __name__ == "__main__":
    main()
