#!/usr/bin/python3
"""Runs gengc-kv under shifting load. Fails on a wrong reply, or on upward drift in RSS or pauses."""

import argparse
import itertools
import re
import reprlib
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import median

from client import OK, Client, encode
from model import EVERY_COMMAND, Command, Load, Model
from servers import DEFAULT_BUILD, MIB, Server, ServerError, kv_server, program_in

# A round goes through every load and every set of options, then empties the server. So all rounds do the
# same kind of work, and a late one can be compared with an early one.
LOADS = [
    Load(keys=50_000, key_padding=0, value_size=24, commands="SET MSET MSET GET INCR"),
    Load(keys=5_000, key_padding=200, value_size=2_000, commands=EVERY_COMMAND),
    Load(keys=100, key_padding=3_000, value_size=100_000, commands="SET GET GET GET GET DEL DEL"),
    Load(keys=50_000, key_padding=0, value_size=24, commands="DEL DEL GET DBSIZE"),
    Load(keys=200, key_padding=0, value_size=300, commands="LPUSH RPUSH RPUSH LPOP RPOP LRANGE"),
    Load(keys=200, key_padding=0, value_size=100, commands="HSET HSET HGET SADD"),
    Load(keys=20, key_padding=0, value_size=50, commands=EVERY_COMMAND),
    # Wide records that are replaced, long queues, and requests that touch many scattered old objects.
    Load(keys=2_000, key_padding=0, value_size=24, commands="HSET DEL DEL", width=100),
    Load(keys=100, key_padding=0, value_size=24, commands="RPUSH LPOP", width=64),
    Load(keys=50_000, key_padding=0, value_size=24, commands="MSET GET GET GET GET", width=500),
]
BASE_OPTIONS = "mode generational minor auto major auto tenure 1 early_free on max_pause 1ms idle 10s"
OPTION_CHANGES = [
    "",
    "minor 16K major 256K",
    "tenure 4 minor 10%",
    "mode incremental",
    "early_free off major 20%",
    "max_pause 100us idle 5ms",
]
BATCHES_A_PHASE = 20
INTERVALS = 10


class SoakFailure(Exception):
    pass


class Traffic:
    def __init__(self, server: Server, seed: int) -> None:
        self.server = server
        self.random = Random(seed)
        self.model = Model()
        self.clients = [server.connect() for _ in range(8)]
        self.checked = 0

    def close(self) -> None:
        for client in self.clients:
            client.close()

    def check(self, commands: list[Command]) -> None:
        for command, reply in zip(commands, self.random.choice(self.clients).pipeline(commands)):
            expected = self.model.run(command)
            self.checked += 1
            if reply != expected:
                shown = [reprlib.repr(part) for part in (command, reply, expected)]
                raise SoakFailure(f"reply {self.checked}: {shown[0]} gave {shown[1]}, not {shown[2]}")

    def reconnect(self) -> None:
        """A client leaves with a reply unread and a request half sent."""
        leaving = self.clients.pop(self.random.randrange(len(self.clients)))
        leaving.socket.sendall(encode(["PING"]) + encode(["SET", "unfinished", "x" * 30_000])[:-5])
        leaving.close()
        self.clients.append(self.server.connect())

    def configure(self, change: str) -> None:
        for options in filter(None, [BASE_OPTIONS, change]):
            reply = self.clients[0].call("CONFIG", "SET", *options.split())
            if reply != OK:
                raise SoakFailure(f"CONFIG SET {options} gave {reply!r}")

    def read_back(self) -> Iterator[None]:
        """Checks all that is stored. Yields after each batch."""
        everything = self.model.read_back()
        for start in range(0, len(everything), 100):
            self.check(everything[start : start + 100])
            yield

    def batches(self) -> Iterator[None]:
        """Never ends. Yields after each batch."""
        while True:
            phases = list(itertools.product(LOADS, OPTION_CHANGES))
            self.random.shuffle(phases)
            for load, change in phases:
                self.configure(change)
                for _ in range(BATCHES_A_PHASE):
                    self.check([load.command(self.random) for _ in range(self.random.randint(1, 60))])
                    if self.random.random() < 0.2:
                        self.reconnect()
                    yield
            yield from self.read_back()
            self.check([[b"FLUSHALL"], [b"DBSIZE"]])


@dataclass(frozen=True)
class Interval:
    peak_rss_mib: float
    mean_pause_us: float


def drifts(intervals: list[Interval]) -> list[str]:
    """Compares the last three intervals with the three after the first, which warms up."""
    found = []
    for field, factor, slack in [("peak_rss_mib", 1.2, 4.0), ("mean_pause_us", 1.5, 10.0)]:
        values = [getattr(interval, field) for interval in intervals]
        early, late = median(values[1:4]), median(values[-3:])
        if late > early * factor + slack:
            found.append(f"{field} rose from {early:.1f} to {late:.1f}")
    return found


def pause_histogram(client: Client) -> dict[float, int]:
    """How many pauses took at most so many seconds."""
    buckets = re.findall(r'pause\w*_bucket\{.*le="([^"]+)".*\} (\d+)', client.text("METRICS"))
    return {float(bound): int(count) for bound, count in buckets}


def soak(server: Server, seconds: float, seed: int, rate: float) -> list[Interval]:
    with closing(Traffic(server, seed)) as traffic, server.connect() as observer:
        intervals = watch(traffic, observer, seconds, rate)
        for _ in traffic.read_back():
            pass
        if observer.call("GC", "VERIFY") != 0:
            raise SoakFailure("the heap does not verify")
    return intervals


def watch(traffic: Traffic, observer: Client, seconds: float, rate: float) -> list[Interval]:
    server = traffic.server
    batches = traffic.batches()
    intervals = []
    print(
        "| Seconds | Replies checked | Minors | Majors | Peak RSS, MiB | Mean pause, µs "
        "| 99% of pauses within, µs |"
    )
    print("|--:|--:|--:|--:|--:|--:|--:|")
    start = time.monotonic()
    for number in range(1, INTERVALS + 1):
        before, histogram_before, peak = observer.info(), pause_histogram(observer), server.memory()
        while time.monotonic() < start + seconds * number / INTERVALS:
            next(batches)
            peak = max(peak, server.memory())
            time.sleep(max(0.0, start + traffic.checked / rate - time.monotonic()))
        after, histogram = observer.info(), pause_histogram(observer)
        counts = {bound: count - histogram_before[bound] for bound, count in histogram.items()}
        bound = min(bound for bound, count in counts.items() if count >= 0.99 * max(counts.values()))
        pauses = max(1, after["gc_pauses"] - before["gc_pauses"])
        mean_us = (after["gc_pause_total_ns"] - before["gc_pause_total_ns"]) / pauses / 1000
        intervals.append(Interval(peak / MIB, mean_us))
        print(
            f"| {time.monotonic() - start:.0f} | {traffic.checked:,} "
            f"| {after['gc_minors']:,} | {after['gc_majors']:,} "
            f"| {peak / MIB:.1f} | {mean_us:.1f} | {bound * 1e6:.0f} |",
            flush=True,
        )
    return intervals


def positive(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError("must be above zero")
    return float(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=DEFAULT_BUILD, help="the CMake build folder")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--minutes", type=positive, default=30, help="default 30")
    length.add_argument("--seconds", type=positive)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rate", type=positive, default=float("inf"), help="the most commands a second")
    parser.add_argument("--ignore-drift", action="store_true", help="for runs too short to settle")
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}\n")
    try:
        with kv_server(program_in(arguments.build, "gengc-kv")) as server:
            intervals = soak(
                server, arguments.seconds or arguments.minutes * 60, arguments.seed, arguments.rate
            )
    except (SoakFailure, ServerError, OSError) as failure:
        raise SystemExit(f"FAILED: {failure}") from None
    if not arguments.ignore_drift and drifts(intervals):
        raise SystemExit("FAILED: " + "; ".join(drifts(intervals)))
    print("\nNo wrong reply" + ("." if arguments.ignore_drift else ", and no drift."))


if __name__ == "__main__":
    main()
