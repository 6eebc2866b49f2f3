"""Counts one thread's locks and promotions on a shared heap, and fails if one has outgrown its record."""

from argparse import ArgumentParser, Namespace

from .. import markdown, records
from ..programs import BenchError, Programs
from ..report import Report, Section
from ..trials import BUILDS, WORKLOADS, Trial, is_built, problems, run_interleaved

SCALE = 0.02
FIGURES = ("locks", "promoted")
TOLERANCE = 0.25
# For 1,000 operations. A count near zero can double by chance.
SLACK = 1


def add_arguments(parser: ArgumentParser) -> None:
    records.add_arguments(parser, "counts.json", "the default options")


def measure(programs: Programs) -> records.Counts:
    trials = [Trial(workload, build, SCALE, 1, "shared=on", meters_lock=True)
              for workload in WORKLOADS for build in BUILDS if is_built(workload, build)]
    run_interleaved(programs, trials)
    if failures := problems(trials):
        raise BenchError("\n".join(failures))
    return {f"{trial.workload}-{trial.peer}-{figure}": round(trial.per_thousand_operations(figure), 2)
            for trial in trials for figure in FIGURES}


def run(programs: Programs, options: Namespace) -> Report:
    counts = measure(programs)
    record = records.load(options, counts)
    table = markdown.table(["For 1,000 operations", "Count", "Record"],
                           [[f"`{name}`", count, record.get(name, markdown.NOTHING)] for name, count in counts.items()])
    method = f"One thread with `shared=on`, at scale {SCALE:g}."
    return Report([Section("counts", [table, method])], records.problems(options, counts, record, TOLERANCE, SLACK))
