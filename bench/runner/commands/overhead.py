"""What a shared heap costs one thread: time and peak RSS over those with a heap that is not shared."""

from argparse import ArgumentParser, Namespace

from .. import arguments, markdown
from ..programs import Programs
from ..report import Report, Section
from ..trials import BUILDS, BUILDS_LEGEND, SHARING_OPTIONS, WORKLOADS, Trial, problems, ratio_cell, run_interleaved

UNSHARED = ""
FIGURES = {"Time": "seconds", "Peak RSS": "peak_rss_bytes"}


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_names(parser, "--workloads", WORKLOADS)
    arguments.add_size(parser, runs=3)


def run(programs: Programs, options: Namespace) -> Report:
    trials = {(workload, build, sharing): Trial(workload, build, options.scale, options.runs, sharing)
              for workload in options.workloads for build in BUILDS for sharing in (UNSHARED, *SHARING_OPTIONS)}
    every = list(trials.values())
    run_interleaved(programs, every)

    def row(workload: str) -> list[str]:
        ratios = (" / ".join(ratio_cell(trials[workload, build, sharing], trials[workload, build, UNSHARED], figure)
                             for build in BUILDS)
                  for figure in FIGURES.values() for sharing in SHARING_OPTIONS)
        return [f"`{workload}`", *ratios]

    header = ["Workload", *(f"{title}, `{sharing}`" for title in FIGURES for sharing in SHARING_OPTIONS)]
    method = (f"{BUILDS_LEGEND} A ratio is over the same build on a heap that is not shared, from medians of "
              f"{markdown.count(options.runs, 'interleaved run')}.")
    return Report([Section("overhead", [markdown.table(header, map(row, options.workloads)), method])],
                  problems(every))
