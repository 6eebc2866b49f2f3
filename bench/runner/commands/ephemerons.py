"""The time to build and to collect ephemeron chains of 100,000 and a million entries, in three orders."""

import statistics
from argparse import ArgumentParser, Namespace

from .. import arguments, markdown
from ..programs import Programs
from ..report import Report, Section

ORDERS = ("forward", "reverse", "shuffled")
LENGTHS = {"short": 0.1, "long": 1.0}


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_size(parser, runs=5)


def run(programs: Programs, options: Namespace) -> Report:
    commands = {f"{length} {order}": [programs.path("chain"), scale * options.scale, order]
                for order in ORDERS for length, scale in LENGTHS.items()}
    results = programs.repeat(commands, options.runs)
    rows = []
    for state in ("building", "alive", "dead"):
        for order in ORDERS:
            short, long = ([result[f"{state}_seconds"] for result in results[f"{length} {order}"]]
                           for length in LENGTHS)
            rows.append([state.capitalize(), order, markdown.timing(short), markdown.timing(long),
                         f"{statistics.median(long) / statistics.median(short):.1f}"])
    sizes = [f"{results[f'{length} forward'][0]['entries']:,} entries" for length in LENGTHS]
    method = ("The time (spread) to build the chain, and of one `gc_collect`, as the median of "
              f"{markdown.count(options.runs, 'run')}. "
              "Each value is the next key, and the order is that of the chain against that of insertion.")
    table = markdown.table(["Chain", "Order", *sizes, "Ratio"], rows)
    return Report([Section("ephemerons", [table, method])])
