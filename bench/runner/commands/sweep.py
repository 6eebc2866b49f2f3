"""Time, peak RSS and the longest pause of each workload as one of gengc's options varies."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Sequence

from .. import arguments, markdown
from ..latency import SLOW_OPERATION_NS
from ..plot import Panel, Points
from ..programs import BenchError, Failure, Programs
from ..report import Report, Section
from ..trials import WORKLOADS, Trial, problems, run_interleaved

USUAL_VALUES = {
    "minor": ("auto", "64K", "512K", "4M", "32M"),
    "major": ("25%", "50%", "100%", "200%"),
}

# An operation here builds a whole tree or writes a mebibyte, so its length says nothing of pauses.
LONG_OPERATIONS = ("trees", "fragment")
PROBE_SCALE = 0.0001


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("key", type=str.lower, help="any key of GENGC_OPTIONS")
    parser.add_argument("values", nargs="*", help=f"optional for {' and '.join(USUAL_VALUES)}")
    arguments.add_names(parser, "--workloads", WORKLOADS)
    arguments.add_size(parser, runs=3)
    parser.add_argument("--pauses", action=BooleanOptionalAction,
                        help=f"time every operation (default: for {' and '.join(USUAL_VALUES)})")


def checked_values(programs: Programs, options: Namespace) -> Sequence[str]:
    """Lets the library refuse a bad key or value before any long run starts."""
    values = arguments.words(" ".join(options.values)) or USUAL_VALUES.get(options.key)
    if not values:
        raise BenchError(f"give the values of {options.key} to try")
    for value in values:
        tried = programs.run([programs.path("growth"), PROBE_SCALE], gengc_options=f"{options.key}={value}")
        if isinstance(tried, Failure):
            raise BenchError(tried.cause)
    return values


def cell(trial: Trial) -> str:
    if trial.failure:
        return str(trial.failure)
    text = f"{markdown.timing(trial.values('seconds'))}, {markdown.mebibytes(trial.rss)}"
    return f"{text}, {markdown.pause(trial.pauses().longest_ns)}" if trial.times_operations else text


def over_best(row: Sequence[Trial], figure: str) -> Points:
    points = [(x, trial.median(figure)) for x, trial in enumerate(row) if not trial.failure]
    return [(x, y / min(y for _, y in points)) for x, y in points]


def pause_points(row: Sequence[Trial]) -> Points:
    return [(x, max(trial.pauses().longest_ns, SLOW_OPERATION_NS) / 1e6)
            for x, trial in enumerate(row) if trial.times_operations and not trial.failure]


def run(programs: Programs, options: Namespace) -> Report:
    values = checked_values(programs, options)
    timed = options.key in USUAL_VALUES if options.pauses is None else options.pauses
    rows = {workload: [Trial(workload, "gengc", options.scale, options.runs, f"{options.key}={value}",
                             times_operations=timed and workload not in LONG_OPERATIONS) for value in values]
            for workload in options.workloads}
    trials = [trial for row in rows.values() for trial in row]
    run_interleaved(programs, trials)

    def panel(label: str, points: Callable[[Sequence[Trial]], Points], logarithmic: bool = False) -> Panel:
        series = {name: points(row) for name, row in rows.items()}
        return Panel(label, series, options.key, values, logarithmic)

    table = markdown.table(["Workload", *(f"`{options.key}={value}`" for value in values)],
                           [[f"`{name}`", *map(cell, row)] for name, row in rows.items()])
    method = f"Time (spread) and peak RSS, as medians of {markdown.count(options.runs, 'interleaved run')}"
    method += (", and the longest pause. Where a pause is given, the time includes one reading of the clock "
               "for each operation." if timed else ".")
    panels = [panel("Time over the best", lambda row: over_best(row, "seconds")),
              panel("Peak RSS over the best", lambda row: over_best(row, "peak_rss_bytes")),
              panel("Longest pause (ms)", pause_points, logarithmic=True)]
    section = Section(f"sweep-{options.key}", [table], "tuning.md", panels,
                      f"Each workload against {options.key}", details=[method])
    return Report([section], problems(trials))
