"""Tells pauses from the machine's noise.

Workloads and pacing are deterministic, so a real pause hits the same operation in every run, and noise
does not. An operation's length is therefore its minimum over the runs.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# harness/meter.c logs only the operations that take at least this long.
SLOW_OPERATION_NS = 2000

SlowOperations = dict[int, int]  # nanoseconds, by the operation's index


@dataclass(frozen=True)
class Pauses:
    """A length of 0 is one below SLOW_OPERATION_NS."""

    longest_ns: int
    longest_operation: int | None
    percentile_9999_ns: int
    # The longest operation of the best run and of the worst. The first is far above longest_ns for a peer
    # whose pauses move from run to run.
    least_maximum_ns: int
    raw_maximum_ns: int


def read_log(path: Path) -> SlowOperations:
    return {index: length for index, length in struct.iter_unpack("=QQ", path.read_bytes())}


def find_pauses(runs: Sequence[SlowOperations], operations: int) -> Pauses:
    always_slow = set(runs[0]).intersection(*runs[1:])
    ranked = sorted(((min(run[index] for run in runs), index) for index in always_slow), reverse=True)
    above_percentile = operations // 10_000
    maxima = [max(run.values(), default=0) for run in runs]
    return Pauses(
        longest_ns=ranked[0][0] if ranked else 0,
        longest_operation=ranked[0][1] if ranked else None,
        percentile_9999_ns=ranked[above_percentile][0] if above_percentile < len(ranked) else 0,
        least_maximum_ns=min(maxima),
        raw_maximum_ns=max(maxima),
    )
