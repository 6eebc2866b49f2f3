"""Builds gengc's benchmarks, runs one command and prints Markdown. The default command is table."""

import shlex
import shutil
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .commands import (compare, cores, counts, ephemerons, inspection, instructions, locks, overhead, pauses, quiet,
                       scale, shared, sweep, table, threads)
from .programs import PROJECT, BenchError, Programs, build
from .report import publish

# Each has add_arguments(parser) and run(programs, options), which returns a Report. One that needs other
# programs than the usual ones sets the option `build` to its own function.
COMMANDS = (table, compare, pauses, scale, sweep, threads, shared, overhead, locks, cores, ephemerons, quiet,
            instructions, counts, inspection)

# The tools that a command needs, with their Debian packages.
GNUPLOT = {"gnuplot": "gnuplot-nox"}
VALGRIND = {"valgrind": "valgrind"}
TOOLS = {"table": GNUPLOT, "pauses": GNUPLOT, "sweep": GNUPLOT, "instructions": VALGRIND, "inspection": VALGRIND,
         "compare": {"git": "git"}}


def places_parser() -> ArgumentParser:
    """The options that say where things go. They are left out of the command line shown with a table."""
    parser = ArgumentParser(prog="bench/run", add_help=False, allow_abbrev=False)
    parser.add_argument("--write", action="store_true", help="put the tables and plots into the manual")
    parser.add_argument("--docs", type=Path, default=PROJECT / "docs", metavar="DIR",
                        help="the manual (default: docs)")
    parser.add_argument("--build-dir", type=Path, default=PROJECT / "build-bench", metavar="DIR",
                        help="where to build (default: build-bench)")
    parser.add_argument("--programs", type=Path, metavar="DIR", help="build nothing, and use these programs")
    return parser


def full_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="bench/run", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for module in COMMANDS:
        command = commands.add_parser(module.__name__.rpartition(".")[2], help=module.__doc__,
                                      description=module.__doc__, parents=[places_parser()],
                                      allow_abbrev=False)
        command.set_defaults(run=module.run, build=lambda options: build(options.build_dir))
        module.add_arguments(command)
        command.add_argument("--options", default="", metavar="TEXT",
                             help="gengc's options; GENGC_OPTIONS and the peers' variables are ignored")
        command.add_argument("--timeout", type=float, default=600, metavar="SECONDS",
                             help="a run that takes longer has failed (default: 600)")
    return parser


def execute(options: Namespace, command_line: str) -> None:
    tools = TOOLS.get(options.command, {}) | ({} if options.programs else {"cmake": "cmake"})
    for tool, package in tools.items():
        if not shutil.which(tool):
            raise BenchError(f"{tool} is missing: sudo apt-get install {package}")
    folder = options.programs or options.build(options)
    programs = Programs(folder.resolve(), options.options, options.timeout)
    report = options.run(programs, options)
    for section in report.sections:
        publish(section, command_line, options.docs if options.write else None, programs.folder)
    if report.problems:
        raise BenchError("\n".join(report.problems))


def main(arguments: list[str]) -> int:
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments = ["table", *arguments]
    options = full_parser().parse_args(arguments)
    _, measuring = places_parser().parse_known_args(arguments)
    try:
        execute(options, shlex.join(["bench/run", *measuring]))
    except (BenchError, OSError) as error:
        print(f"bench/run: {error}", file=sys.stderr)
        return 1
    return 0
