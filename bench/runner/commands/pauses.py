"""The longest pause as the heap grows, beside other peers, and gengc's on heaps of awkward shapes."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from .. import arguments, markdown
from ..latency import SLOW_OPERATION_NS
from ..plot import Panel
from ..programs import Programs
from ..report import Report, Section
from ..trials import PEER_TITLES, PEERS, Trial, find, problems, run_interleaved

GROWTH_SESSIONS = 2_000_000
GROWTH_SCALES = (0.1, 0.3, 1.0)

SHAPES = {
    "list": "A list of {:,} nodes",
    "parent": "A changing parent of {:,} links",
    "array": "A changing array of {:,} declared fields",
    "scope": "A scope of {:,} entries",
    "giant": "One written object of {:,} KiB",
    "weak_set": "{:,} members of a weak set",
    "weak_refs": "{:,} targets of weak refs",
    "weak_map": "{:,} values of a weak map",
    "ephemerons": "{:,} ephemerons",
    "finalizers": "{:,} finalizable objects",
    "stacks": "{:,} parked stacks",
    "segments": "A queue of {:,} items in segments of 64",
    "records": "A cache of {:,} fields in records of 100",
    "rows": "Requests that keep and link 5,000 of {:,} rows",
}

COLUMNS = ("Longest pause", "At operation", "99.99th percentile", "Raw maximum, best run to worst",
           "Peak RSS")


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_names(parser, "--workloads", ("growth", *SHAPES))
    arguments.add_names(parser, "--peers", PEERS, ("gengc", "jemalloc", "boehm", "boehm-incremental"))
    arguments.add_size(parser, runs=3)


def cells(trial: Trial) -> list[str]:
    if trial.failure:
        return [str(trial.failure)]
    pauses = trial.pauses()
    where = markdown.NOTHING
    if pauses.longest_operation is not None:
        phase = trial.phase_of(pauses.longest_operation)
        where = f"{pauses.longest_operation:,}" + (f" ({phase})" if phase else "")
    if len(set(trial.values("operations"))) > 1:
        where += "; the runs differ in length"
    return [markdown.pause(pauses.longest_ns), where, markdown.pause(pauses.percentile_9999_ns),
            f"{markdown.pause(pauses.least_maximum_ns)} to {markdown.pause(pauses.raw_maximum_ns)}",
            markdown.mebibytes(trial.rss)]


def longest_ns(trial: Trial) -> int:
    return max(trial.pauses().longest_ns, SLOW_OPERATION_NS)


def ratios(trials: Sequence[Trial]) -> list[str]:
    smallest, largest = trials[0].scale, trials[-1].scale
    large = find(trials, "growth", "gengc", largest)
    rows = [[heading, f"{longest_ns(large) / longest_ns(other):.2g}"]
            for heading, other in (("Over Boehm's", find(trials, "growth", "boehm", largest)),
                                   ("Over its own on the smallest", find(trials, "growth", "gengc", smallest)))
            if large and other]
    header = ["gengc's longest pause on the largest heap", "Ratio"]
    return [markdown.table(header, rows)] if rows else []


def method(runs: int) -> str:
    return (f"An operation's length is its minimum over {markdown.count(runs, 'run')}, timed from outside "
            "the library. The longest pause and the percentile are of those lengths.")


def growth_section(trials: Sequence[Trial], options: Namespace) -> Section:
    table = markdown.table(
        ["Sessions", "Peer", *COLUMNS],
        [[f"{GROWTH_SESSIONS * trial.scale:,.0f}", PEER_TITLES[trial.peer], *cells(trial)]
         for trial in trials])
    series = {PEER_TITLES[peer]: [(trial.rss / 2**20, longest_ns(trial) / 1e6)
                                  for trial in trials if trial.peer == peer and not trial.failure]
              for peer in options.peers}
    addresses = "Boehm's collector runs without address randomisation, which would move its pauses."
    return Section("pauses", [table, f"{method(options.runs)} {addresses}"], details=ratios(trials),
                   panels=[Panel("Longest pause (ms)", series, "Peak RSS (MiB)", logarithmic=True)],
                   plot_title="The longest pause against the size of the heap")


def shape_title(trial: Trial) -> str:
    if not trial.results:
        return f"`{trial.workload}`"
    return SHAPES[trial.workload].format(trial.results[0]["live_objects"])


def shapes_section(trials: Sequence[Trial], options: Namespace) -> Section:
    def table(shown: Sequence[Trial]) -> str:
        return markdown.table(["Shape", *COLUMNS], [[shape_title(trial), *cells(trial)] for trial in shown])

    worst = sorted(trials, key=lambda trial: float("inf") if trial.failure else longest_ns(trial))[-2:]
    lives = (f"These are the worst of {markdown.count(len(trials), 'shape')}. Each is built, lives through two majors "
             "and dies at once, and then does so again in a cycle.")
    return Section("shapes", [table(worst), lives], details=[table(trials), method(options.runs)])


def run(programs: Programs, options: Namespace) -> Report:
    growth = [Trial("growth", peer, scale * options.scale, options.runs, times_operations=True)
              for scale in GROWTH_SCALES for peer in options.peers if "growth" in options.workloads]
    shapes = [Trial(shape, "gengc", options.scale, options.runs, times_operations=True)
              for shape in options.workloads if shape in SHAPES]
    run_interleaved(programs, growth + shapes)
    sections = [describe(trials, options)
                for describe, trials in ((growth_section, growth), (shapes_section, shapes)) if trials]
    return Report(sections, problems(growth + shapes))
