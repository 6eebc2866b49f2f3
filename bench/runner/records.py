"""Counts that are kept in a file, and must not rise far above it."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path

from .programs import PROJECT

Counts = Mapping[str, float]


def add_arguments(parser: ArgumentParser, file: str, holds_for: str) -> None:
    parser.add_argument("--record", action="store_true", help="make these counts the record")
    parser.add_argument("--record-file", type=Path, default=PROJECT / "bench" / file, metavar="FILE",
                        help=f"default: bench/{file}, which is for {holds_for}")


def load(options: Namespace, counts: Counts) -> Counts:
    """The record, which --record first replaces with these counts."""
    if options.record:
        options.record_file.write_text(json.dumps(counts, indent=4) + "\n")
    record: Counts = json.loads(options.record_file.read_text())
    return record


def problems(options: Namespace, counts: Counts, record: Counts, tolerance: float, slack: float = 0) -> list[str]:
    """A count may be above its record by a share of it, the tolerance, and then by the slack."""
    remedy = f"run `bench/run {options.command} --record`"
    risen = [f"{name} is at {count}, more than {tolerance:.0%} above its record of {record[name]}; "
             f"if that is meant, {remedy}"
             for name, count in counts.items() if name in record and count > record[name] * (1 + tolerance) + slack]
    return risen + [f"{name} has no record: {remedy}" for name in counts if name not in record]
