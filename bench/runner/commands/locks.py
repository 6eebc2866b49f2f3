"""The share of all CPU time for which a shared heap's lock is held, and how often it is taken."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence

from .. import arguments, markdown
from ..programs import BenchError, Programs
from ..report import Report, Section
from ..trials import (BUILDS, BUILDS_LEGEND, SHARING_OPTIONS, THREADED, WORKLOADS, Trial, cell, problems,
                      run_interleaved, runs_on)


def rate(figure: str) -> Callable[[Trial], str]:
    def describe(trial: Trial) -> str:
        count = trial.per_thousand_operations(figure)
        return f"{count:,.0f}" if count >= 100 else f"{count:.2f}"

    return describe


COLUMNS: dict[str, Callable[[Trial], str]] = {
    "The lock's share": lambda trial: f"{trial.median('lock_share'):.1%}",
    "Locks": rate("locks"),
    "Promotions": rate("promoted"),
    "Epochs": rate("epochs"),
}


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_names(parser, "--workloads", (*WORKLOADS, *THREADED))
    arguments.add_threads(parser, THREADED)
    arguments.add_size(parser, runs=3)


def section(name: str, rows: Sequence[Sequence[Trial]], runs: int) -> Section:
    """Each row has a trial for each build."""
    table = markdown.table(
        [markdown.count(rows[0][0].threads or 1, "thread"), "Options", *COLUMNS],
        [[f"`{row[0].workload}`", f"`{row[0].gengc_options}`",
          *(" / ".join(cell(trial, describe) for trial in row) for describe in COLUMNS.values())] for row in rows])
    method = (f"{BUILDS_LEGEND} The share is of all threads' CPU time, and counts are for 1,000 operations, as "
              f"medians of {markdown.count(runs, 'run')}.")
    return Section(name, [table, method])


def run(programs: Programs, options: Namespace) -> Report:
    for workload in options.workloads:
        if not runs_on(workload, options.threads):
            raise BenchError(f"{workload} needs an even number of threads: name the others with --workloads")
    regions = {name: [[Trial(workload, build, options.scale, options.runs, sharing, threads=threads, meters_lock=True)
                       for build in BUILDS]
                      for workload in options.workloads if workload in known for sharing in SHARING_OPTIONS]
               for name, known, threads in (("locks", THREADED, options.threads), ("locks-alone", WORKLOADS, None))}
    every = [trial for rows in regions.values() for row in rows for trial in row]
    run_interleaved(programs, every)
    return Report([section(name, rows, options.runs) for name, rows in regions.items() if rows], problems(every))
