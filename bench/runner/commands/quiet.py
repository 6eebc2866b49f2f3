"""RSS before, at and after a 1 GiB spike that dies, with only gc_timeout and gc_step running afterwards."""

import statistics
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from .. import arguments, markdown
from ..programs import Programs
from ..report import Report, Section

# The kind of spike, and the options. A quiet program looks for garbage once `idle` has passed.
CASES = (("acyclic", ""), ("acyclic", "idle=100ms"), ("cyclic", "idle=100ms"))


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_size(parser, runs=1)


def row(programs: Programs, options: Namespace, kind: str, extra_options: str) -> list[str]:
    gengc_options = ",".join(filter(None, (programs.gengc_options, extra_options)))
    command = [programs.path("spike"), options.scale, kind]
    results = replace(programs, gengc_options=gengc_options).repeat({kind: command}, options.runs)[kind]
    before, spike, after = (statistics.median(result[f"{moment}_bytes"] for result in results)
                            for moment in ("before", "spike", "after"))
    return [kind.capitalize(), f"`{gengc_options}`" if gengc_options else "defaults",
            *map(markdown.mebibytes, (before, spike, after)), f"{(after - before) / 2**20:.1f} MiB",
            markdown.timing([result["seconds"] for result in results])]


def run(programs: Programs, options: Namespace) -> Report:
    table = markdown.table(["Spike", "Options", "RSS before", "At the spike", "After", "Kept", "Settled in"],
                           [row(programs, options, *case) for case in CASES])
    method = ("The spike is made of objects of 32 to 1,024 bytes. Once it is dead, the program only sleeps "
              "for `gc_timeout` and calls `gc_step`, until no work is due within 15 seconds.")
    return Report([Section("quiet", [table, method])])
