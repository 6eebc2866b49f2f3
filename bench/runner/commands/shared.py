"""Threads that share one heap, beside the other peers, and the longest call with background=on."""

import statistics
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from .. import arguments, markdown
from ..latency import SLOW_OPERATION_NS, read_log
from ..programs import BenchError, Failure, Figures, Programs
from ..report import Report, Section


class Targets(NamedTuple):
    over_boehm: float
    over_hand_freed: float


class Variant(NamedTuple):
    peer: str
    threads: int
    options: str = ""


TARGETS = {"private": Targets(0.5, 1.1), "cache": Targets(0.9, 1.0), "writes": Targets(1.2, 1.5),
           "handoff": Targets(0.8, 1.3)}
EIGHT_OVER_TWO = 1.3
SHARED_OVER_UNSHARED = 1.15
LONGEST_CALL_NS = 300_000

GENGC, EIGHT, BACKGROUND = Variant("gengc", 2), Variant("gengc", 8), Variant("gengc", 2, "background=on")
BOEHM, COUNTS, RCU = Variant("boehm", 2), Variant("counts", 2), Variant("rcu", 2)
ALONE, UNSHARED = Variant("gengc", 1), Variant("gengc", 1, "shared=off")
EXTRA_VARIANTS = {"private": [ALONE, UNSHARED], "cache": [RCU], "writes": [RCU], "handoff": []}

Results = Mapping[Variant, list[Figures]]


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_names(parser, "--workloads", (*TARGETS, "growth"))
    arguments.add_size(parser, runs=5)


def checked(name: str, figures: Figures | Failure) -> Figures:
    if isinstance(figures, Failure):
        raise BenchError(f"{name} {figures}")
    return figures


def measure(programs: Programs, workload: str, options: Namespace) -> Results:
    results: dict[Variant, list[Figures]] = {
        variant: [] for variant in (GENGC, EIGHT, BACKGROUND, BOEHM, COUNTS, *EXTRA_VARIANTS[workload])}
    for _ in range(options.runs):
        for variant, runs in results.items():
            command = [programs.path(workload, variant.peer), variant.threads, options.scale]
            runs.append(checked(workload, programs.run(command, gengc_options=variant.options)))
    if len({figures["checksum"] for runs in results.values() for figures in runs}) > 1:
        raise BenchError(f"the checksums of {workload} differ")
    return results


def median(runs: list[Figures], key: str = "seconds") -> float:
    return float(statistics.median(figures[key] for figures in runs))


def verdict(ratio: float, target: float) -> str:
    return f"{ratio:.2f} ({target:g}{', **missed**' if ratio > target else ''})"


def time_row(workload: str, results: Results) -> list[str]:
    cells = [f"{markdown.timing([run['seconds'] for run in results[variant]])}, "
             f"{markdown.mebibytes(median(results[variant], 'peak_rss_bytes'))}"
             if variant in results else markdown.NOTHING for variant in (GENGC, BACKGROUND, BOEHM, COUNTS, RCU)]
    return [f"`{workload}`", *cells]


def ratio_row(workload: str, results: Results) -> list[str]:
    own = median(results[GENGC])
    hand_freed = min(median(results[variant]) for variant in (COUNTS, RCU) if variant in results)
    alone = (verdict(median(results[ALONE]) / median(results[UNSHARED]), SHARED_OVER_UNSHARED)
             if ALONE in results else markdown.NOTHING)
    return [f"`{workload}`", verdict(own / median(results[BOEHM]), TARGETS[workload].over_boehm),
            verdict(own / hand_freed, TARGETS[workload].over_hand_freed),
            verdict(median(results[EIGHT]) / own, EIGHT_OVER_TWO), alone]


def count_row(workload: str, results: Results) -> list[str]:
    runs = results[GENGC]
    return [f"`{workload}`", *(f"{median(runs, key) * 1000 / median(runs, 'operations'):,.2f}"
                               for key in ("locks", "epochs", "minors", "promoted"))]


def longest_call_ns(programs: Programs, scale: float) -> int:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "slow"
        checked("growth", programs.run([programs.path("growth"), scale, log], {"BENCH_CLOCK": "thread"},
                                       "background=on"))
        return max(read_log(log).values(), default=SLOW_OPERATION_NS)


def background_section(programs: Programs, options: Namespace) -> Section:
    lengths = sorted(longest_call_ns(programs, options.scale) for _ in range(options.runs))
    is_missed = statistics.median(lengths) > LONGEST_CALL_NS
    table = markdown.table(["Longest operation of each run", "Target"],
                           [[", ".join(map(markdown.pause, lengths)),
                             markdown.pause(LONGEST_CALL_NS) + (", **missed**" if is_missed else "")]])
    return Section("background", [table, "`growth` with `background=on`. An operation's length is the thread's CPU "
                                         "time, or the time by the clock if the thread slept in it."])


def run(programs: Programs, options: Namespace) -> Report:
    measured = {name: measure(programs, name, options) for name in options.workloads if name in TARGETS}
    tables = [markdown.table(header, [row(name, results) for name, results in measured.items()]) for header, row in (
        (["Two threads", "gengc", "With `background=on`", "Boehm", "jemalloc, counts", "jemalloc, liburcu"], time_row),
        (["Time (target)", "Over Boehm's", "Over the faster hand-freed", "Eight threads over two",
          "One thread, shared over not"], ratio_row),
        (["For 1,000 operations", "Locks", "Epochs", "Minors", "Objects promoted"], count_row))]
    method = f"Time (spread) and peak RSS, as medians of {markdown.count(options.runs, 'interleaved run')}."
    sections = [Section("shared", [*tables, method])] if measured else []
    return Report(sections + ([background_section(programs, options)] if "growth" in options.workloads else []))
