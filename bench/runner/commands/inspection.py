"""What the heap profile and labels cost the requests workload, in instructions and in time."""

import statistics
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from .. import arguments, markdown
from ..programs import Programs
from ..report import Report, Section
from .instructions import instructions_of

SETTINGS = ("sample=off", "sample=512K", "labels=on")
# Callgrind is some fifty times slower.
COUNTED_SHARE = 0.03


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_size(parser, runs=5)


def run(programs: Programs, options: Namespace) -> Report:
    program = programs.path("requests")
    under = {each: replace(programs, gengc_options=f"{programs.gengc_options},{each}") for each in SETTINGS}
    counts = {each: instructions_of(under[each], [program, options.scale * COUNTED_SHARE])[0] for each in SETTINGS}
    times: dict[str, list[float]] = {each: [] for each in SETTINGS}
    for _ in range(options.runs):
        for each in SETTINGS:
            times[each].append(under[each].repeat({each: [program, options.scale]}, 1)[each][0]["seconds"])
    plain = SETTINGS[0]
    rows = [[f"`{each}`", f"{counts[each] / counts[plain]:.3f}", markdown.timing(times[each]),
             f"{statistics.median(times[each]) / statistics.median(times[plain]):.2f}"] for each in SETTINGS]
    table = markdown.table(["Options", "Instructions over the first row", "Time", "Time over the first row"], rows)
    method = (f"The workload is `requests`. Callgrind counts {COUNTED_SHARE:.0%} of it, and the time (spread) is "
              f"the median of {markdown.count(options.runs, 'interleaved run')}.")
    return Report([Section("inspection", [table, method])])
