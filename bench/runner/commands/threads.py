"""The requests workload on two threads with a heap each, against two processes."""

import statistics
from argparse import ArgumentParser, Namespace

from .. import arguments, markdown
from ..programs import Programs
from ..report import Report, Section


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_size(parser, runs=5)


def run(programs: Programs, options: Namespace) -> Report:
    commands = {kind: [programs.path("pair"), options.scale, kind] for kind in ("threads", "processes")}
    threads, processes = ([result["seconds"] for result in results]
                          for results in programs.repeat(commands, options.runs).values())
    share = statistics.median(processes) / statistics.median(threads)
    table = markdown.table(["Two threads", "Two processes", "Throughput of threads over processes'"],
                           [[markdown.timing(threads), markdown.timing(processes), f"{share:.0%}"]])
    method = ("Each of the two runs all of `requests` on a heap of its own. The time (spread) is the slower "
              f"one's, as the median of {markdown.count(options.runs, 'interleaved run')}.")
    return Report([Section("threads", [table, method])])
