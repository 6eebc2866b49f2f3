"""Counts the instructions of the hottest calls with callgrind, and fails if one has outgrown its record."""

import re
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import markdown, records
from ..programs import BenchError, Figures, Programs
from ..report import Report, Section

CALLS = {
    "allocation": "`gc_malloc` of 32 bytes with a parent",
    "link-young": "`gc_link`, young parent",
    "link-old": "`gc_link`, old parent",
    "scope": "`gc_enter` and `gc_leave`",
    "assign-young": "`gc_assign`, young owner",
    "assign-old": "`gc_assign`, old owner",
    "store-young": "`gc_store`, young owner",
    "store-old": "`gc_store`, old owner",
    "copy": "Each of 64 pointers that `gc_copy` puts in a new object",
    "make": "`gc_make` of 32 bytes",
    "store-typed-young": "`gc_store`, young typed owner",
    "store-typed-old": "`gc_store`, old typed owner",
}
TOLERANCE = 0.05


def add_arguments(parser: ArgumentParser) -> None:
    records.add_arguments(parser, "instructions.json", "GCC on x86-64")


def instructions_of(programs: Programs, command: list[object], *flags: str) -> tuple[int, Figures]:
    """The count, and the figures that the command prints."""
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile")
        counted = ["valgrind", "--quiet", "--tool=callgrind", *flags, f"--callgrind-out-file={profile}", *command]
        figures = programs.repeat({"callgrind": counted}, 1)["callgrind"][0]
        total = re.search(r"^totals: ([1-9]\d*)", profile.read_text(), re.MULTILINE)
    if not total:
        raise BenchError(f"callgrind counted nothing for {' '.join(map(str, command))}")
    return int(total[1]), figures


def count(programs: Programs, call: str) -> float:
    total, figures = instructions_of(programs, [programs.path("calls"), call], "--toggle-collect=counted_*")
    return round(total / int(figures["calls"]), 1)


def run(programs: Programs, options: Namespace) -> Report:
    counts = {call: count(programs, call) for call in CALLS}
    record = records.load(options, counts)

    table = markdown.table(["Call", "Instructions"], [[title, counts[call]] for call, title in CALLS.items()])
    method = "A count includes the caller's loop, and the call's share of minors and link cache flushes."
    return Report([Section("instructions", [table, method])], records.problems(options, counts, record, TOLERANCE))
