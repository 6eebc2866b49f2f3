"""Time and peak RSS of this tree's library over those of another commit's, on this tree's workloads."""

import statistics
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from .. import arguments, baseline, markdown
from ..programs import Programs
from ..report import Report, Section
from ..trials import THREADED, VERSIONS, WORKLOADS, Trial, cell, problems, run_interleaved, time_and_rss

RATIOS = ("Time ratio", "Of the fastest runs", "Peak RSS ratio")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--against", default="HEAD", metavar="REV", help="any git revision (default: HEAD)")
    arguments.add_names(parser, "--workloads", (*WORKLOADS, *THREADED))
    arguments.add_threads(parser, THREADED)
    arguments.add_size(parser, runs=5)
    parser.set_defaults(build=build)


def build(options: Namespace) -> Path:
    # The revision may move during the runs, and the report has to name what was built.
    options.against = baseline.commit_of(options.against)
    return baseline.build_workloads(options.against, options.build_dir, options.workloads, ("baseline", "gengc"))


def ratios(own: Trial, other: Trial) -> Sequence[float]:
    if own.failure or other.failure:
        return ()
    return own.seconds / other.seconds, min(own.values("seconds")) / min(other.values("seconds")), own.rss / other.rss


def row(own: Trial, other: Trial) -> list[str]:
    title = f"`{own.workload}`" + (f", {markdown.count(own.threads, 'thread')}" if own.threads else "")
    return [title, cell(own, time_and_rss), cell(other, time_and_rss),
            *(f"{ratio:.2f}" for ratio in ratios(own, other))]


def run(programs: Programs, options: Namespace) -> Report:
    trials = [Trial(workload, peer, options.scale, options.runs,
                    threads=options.threads if workload in THREADED else None)
              for workload in options.workloads for peer in VERSIONS]
    run_interleaved(programs, trials)

    pairs = list(zip(trials[::2], trials[1::2]))
    rows = [row(*pair) for pair in pairs]
    if len(compared := [found for pair in pairs if (found := ratios(*pair))]) > 1:
        means = map(statistics.geometric_mean, zip(*compared))
        rows.append(["Geometric mean", "", "", *(f"{mean:.2f}" for mean in means)])
    table = markdown.table(["Workload", "This tree", options.against, *RATIOS], rows)
    method = (f"Time (spread) and peak RSS, as medians of {markdown.count(options.runs, 'interleaved run')}. "
              f"A ratio is this tree's figure over that of {options.against}.")
    return Report([Section("compare", [table, method])], problems(trials))
