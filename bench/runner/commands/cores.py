"""Throughput on a shared heap from one thread to as many as there are cores, beside the other peers."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from .. import arguments, markdown
from ..programs import BenchError, Programs
from ..report import Report, Section, cores_available
from ..trials import THREADED, THREADED_PEER_TITLES, Trial, cell, failure_notes, problems, run_interleaved, runs_on

EVERY_COUNT_UP_TO = 8


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_names(parser, "--workloads", THREADED)
    parser.add_argument("--threads", type=arguments.thread_count, metavar="N",
                        default=min(cores_available(), arguments.THREADS_MAX),
                        help=f"the most threads; past {EVERY_COUNT_UP_TO}, each step doubles (default: the cores "
                             "available)")
    arguments.add_size(parser, runs=3)


def thread_counts(most: int) -> list[int]:
    return [count for count in range(1, most + 1)
            if count <= EVERY_COUNT_UP_TO or count.bit_count() == 1 or count == most]


def throughput(trial: Trial) -> float:
    return trial.median("operations") / trial.median("team_seconds")


def throughput_cell(own: Trial, fewest: Trial) -> str:
    return cell(own, lambda trial: f"{throughput(trial) / throughput(fewest):.2f} ({throughput(trial) / 1e6:.2f})",
                fewest)


def table_rows(by_threads: Sequence[Sequence[Trial]]) -> list[list[object]]:
    return [[f"`{row[0].workload}`", row[0].threads, *map(throughput_cell, row, by_threads[0])] for row in by_threads]


def run(programs: Programs, options: Namespace) -> Report:
    planned = [[[Trial(workload, peer, options.scale, options.runs, threads=threads) for peer in THREADED_PEER_TITLES]
                for threads in thread_counts(options.threads) if runs_on(workload, threads)]
               for workload in options.workloads]
    every = [trial for by_threads in planned for row in by_threads for trial in row]
    if not every:
        raise BenchError("handoff needs at least two threads")
    run_interleaved(programs, every)
    table = markdown.table(["Workload", "Threads", *THREADED_PEER_TITLES.values()],
                           [row for by_threads in planned for row in table_rows(by_threads)])
    method = ("Throughput over the same peer's on one thread (millions of operations a second), from medians of "
              f"{markdown.count(options.runs, 'interleaved run')}. `handoff` runs in pairs, so its base is two "
              "threads. The threads divide a fixed amount of work, and the first filling of a table is not timed.")
    return Report([Section("cores", [table, method, *failure_notes(every)])], problems(every))
