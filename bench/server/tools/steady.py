#!/usr/bin/python3
"""Loads gengc-kv on a fixed set of keys. Fails unless minors and majors both run and RSS levels off."""

import argparse
import time
from pathlib import Path

from load import benchmark, count, send
from servers import DEFAULT_BUILD, MIB, Server, kv_server, program_in

STEPS = 10
# Between them these overwrite strings and fields, and fill and drain a list.
TESTS = ["set", "get", "incr", "hset", "rpush", "lpop"]
WIDTH = 100
# These replace whole hashes, and fill and drain a long list. Each counts as WIDTH requests.
WIDE_COMMANDS = [
    ["HSET", "record:__rand_int__", *(word for field in range(WIDTH) for word in (f"field{field}", "x" * 16))],
    ["DEL", "record:__rand_int__"],
    ["RPUSH", "long", *["x" * 16] * WIDTH],
    ["LPOP", "long", str(WIDTH)],
]


def run_round(server: Server, each: int, keys: int) -> int:
    """Returns the peak RSS."""
    peak = 0
    for test in TESTS:
        benchmark(server, test, each, keys, value_size=64, pipeline=16)
        peak = max(peak, server.memory())
    for words in WIDE_COMMANDS:
        send(server, words, -(-each // WIDTH), -(-keys // WIDTH), pipeline=1)
        peak = max(peak, server.memory())
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=DEFAULT_BUILD, help="the CMake build folder")
    parser.add_argument("--requests", type=count, default=10_000_000, help="default 10,000,000")
    parser.add_argument("--keys", type=count, default=50_000, help="for each kind of value; default 50,000")
    parser.add_argument("--minutes", type=count, default=0, help="repeat the requests for at least this long")
    arguments = parser.parse_args()
    phases = len(TESTS) + len(WIDE_COMMANDS)
    each = -(-arguments.requests // (STEPS * phases))
    sizes = []
    rounds = 0
    with kv_server(program_in(arguments.build, "gengc-kv")) as server, server.connect() as client:
        print("| Requests | Keys | Minors | Majors | Freed early | RSS, MiB |\n|--:|--:|--:|--:|--:|--:|")
        start = time.monotonic()
        for step in range(1, STEPS + 1):
            peaks: list[int] = []
            while not peaks or time.monotonic() < start + 60 * arguments.minutes * step / STEPS:
                peaks.append(run_round(server, each, arguments.keys))
            rounds += len(peaks)
            sizes.append(max(peaks) / MIB)
            info = client.info()
            print(
                f"| {rounds * each * phases:,} | {client.call('DBSIZE')!r} | {info['gc_minors']:,} "
                f"| {info['gc_majors']:,} | {info['gc_early_freed_objects']:,} | {sizes[-1]:.1f} |",
                flush=True,
            )
    if info["gc_minors"] == 0 or info["gc_majors"] == 0:
        raise SystemExit("FAILED: minors and majors did not both run")
    early, late = max(sizes[: STEPS // 2]), max(sizes[STEPS // 2 :])
    if late > 1.1 * early + 4:
        raise SystemExit(
            f"FAILED: RSS rose from {early:.1f} MiB in the first half to {late:.1f} in the second"
        )
    print("\nMinors and majors both ran, and RSS levelled off.")


if __name__ == "__main__":
    main()
