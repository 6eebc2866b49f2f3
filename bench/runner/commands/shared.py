"""Threads that share one heap, beside the other peers, and the slowest operations with background=on."""

import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from .. import arguments, markdown
from ..latency import SLOW_OPERATION_NS, read_log
from ..programs import BenchError, Failure, Programs
from ..report import Report, Section
from ..trials import (BUILDS, BUILDS_LEGEND, THREADED, THREADED_PEER_TITLES, Trial, cell, failure_notes, problems,
                      ratio_cell, run_interleaved, spreads, time_and_rss)


class Variant(NamedTuple):
    peer: str
    threads: int = 2
    options: str = ""


COLUMNS = {title: Variant(peer) for peer, title in THREADED_PEER_TITLES.items()} | {
    "gengc, `background=on`": Variant("gengc", options="background=on")}
ON_EIGHT = [Variant(build, 8) for build in BUILDS]
# Only `private` can do without a shared heap.
ALONE = [Variant(build, 1, options) for build in BUILDS for options in ("", "shared=off")]

Trials = Mapping[Variant, Trial]


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_names(parser, "--workloads", (*THREADED, "growth"))
    arguments.add_size(parser, runs=5)


def plan(workload: str, options: Namespace) -> Trials:
    return {variant: Trial(workload, variant.peer, options.scale, options.runs, variant.options,
                           threads=variant.threads)
            for variant in (*COLUMNS.values(), *ON_EIGHT, *(ALONE if workload == "private" else ()))}


def time_cells(trials: Trials) -> list[str]:
    return [cell(trials[variant], time_and_rss) for variant in COLUMNS.values()]


def ratio_cells(trials: Trials) -> list[str]:
    hand_freed = min(trials[Variant("counts")], trials[Variant("rcu")],
                     key=lambda trial: trial.seconds if trial.is_measured else float("inf"))

    def of_build(build: str) -> list[str]:
        own, alone = trials[Variant(build)], trials.get(Variant(build, 1))
        return [ratio_cell(own, trials[Variant("boehm")]), ratio_cell(own, hand_freed),
                ratio_cell(trials[Variant(build, 8)], own),
                ratio_cell(alone, trials[Variant(build, 1, "shared=off")]) if alone else markdown.NOTHING]

    return [" / ".join(pair) for pair in zip(*map(of_build, BUILDS))]


def shared_report(programs: Programs, options: Namespace) -> Report:
    planned = {workload: plan(workload, options) for workload in options.workloads if workload in THREADED}
    if not planned:
        return Report([])
    every = [trial for trials in planned.values() for trial in trials.values()]
    run_interleaved(programs, every)
    times, ratios = (
        markdown.table(header, [[f"`{workload}`", *cells(trials)] for workload, trials in planned.items()])
        for header, cells in (
            (["Two threads", *COLUMNS], time_cells),
            (["Time", "Over Boehm's", "Over the faster hand-freed", "Eight threads over two",
              "One thread, shared over not"], ratio_cells)))
    method = f"{BUILDS_LEGEND} Medians of {markdown.count(options.runs, 'interleaved run')}. {spreads(every)}"
    return Report([Section("shared", [ratios, method, *failure_notes(every)], details=[times])], problems(every))


def slow_operations(programs: Programs, build: str, scale: float) -> list[str]:
    """The length that all but one operation in 100,000 stay under, and the longest."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "slow"
        ended = programs.run([programs.path("growth", build), scale, log], {"BENCH_CLOCK": "thread"}, "background=on")
        if isinstance(ended, Failure):
            raise BenchError(f"growth {ended}")
        rank = int(ended["operations"]) // 100_000
        lengths = sorted(read_log(log).values(), reverse=True) + [SLOW_OPERATION_NS] * (rank + 1)
        return [markdown.pause(lengths[rank]), markdown.pause(lengths[0])]


def background_section(programs: Programs, options: Namespace) -> Section:
    def row(build: str) -> list[str]:
        runs = [slow_operations(programs, build, options.scale) for _ in range(options.runs)]
        return ["Typed" if build == "typed" else "With links", *map(", ".join, zip(*runs))]

    table = markdown.table(["Each run", "All but 1 in 100,000 operations", "The longest"], list(map(row, BUILDS)))
    return Section("background", [table, "`growth` with `background=on`. An operation's length is the thread's CPU "
                                         "time, or the time by the clock if the thread slept in it."])


def run(programs: Programs, options: Namespace) -> Report:
    shared = shared_report(programs, options)
    background = [background_section(programs, options)] if "growth" in options.workloads else []
    return Report([*shared.sections, *background], shared.problems)
