"""Runs workloads on peers, interleaved, and checks that they all computed the same thing."""

import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import latency, markdown
from .programs import Failure, Figures, Programs

WORKLOADS = ("trees", "requests", "lru", "lru_undeclared", "queue", "cycles", "growth", "fragment", "rewire",
             "buffers", "builder", "copies", "gcbench", "interpreter", "objects", "syntax_tree")
# These take a number of threads, which share a heap.
THREADED = ("private", "cache", "writes", "handoff")

PEER_TITLES = {
    "gengc": "gengc",
    "typed": "gengc, typed",
    "gengc-background": "gengc, background=on",
    "jemalloc": "jemalloc",
    "mimalloc": "mimalloc",
    "boehm": "Boehm",
    "boehm-sized": "Boehm, sized",
    "boehm-incremental": "Boehm, incremental",
}
PEERS = tuple(PEER_TITLES)

THREADED_PEER_TITLES = {peer: PEER_TITLES[peer] for peer in ("gengc", "typed", "boehm")} | {
    "counts": "jemalloc, counts", "rcu": "jemalloc, liburcu"}

# gengc with links, and with typed objects. Their figures share a cell, in this order.
BUILDS = ("gengc", "typed")
BUILDS_LEGEND = "Each cell is gengc with links / with typed objects."

# The two ways to have a shared heap.
SHARING_OPTIONS = ("shared=on", "background=on")

# gengc as it is in this tree, and in the commit that `compare` is given.
VERSIONS = ("gengc", "baseline")

# The programs that run on gengc, and so must not crash.
OWN = (*VERSIONS, "typed")

# Any other workload is built on every peer. In C++, jemalloc stands for std::shared_ptr.
UNTYPED = (*VERSIONS, "jemalloc", "mimalloc", "boehm")
BUILT_ON = {"fragment": UNTYPED, "buffers": UNTYPED, "builder": UNTYPED, "interpreter": (*OWN, "boehm"),
            "objects": (*VERSIONS, "jemalloc", "boehm"), "syntax_tree": (*VERSIONS, "jemalloc", "boehm"),
            "private": (*OWN, "boehm", "counts"),
            "handoff": (*OWN, "boehm", "counts")}


def program_of(peer: str) -> str:
    return peer.partition("-")[0]


def is_built(workload: str, peer: str) -> bool:
    return workload not in BUILT_ON or program_of(peer) in BUILT_ON[workload]


def runs_on(workload: str, threads: int) -> bool:
    return workload != "handoff" or threads % 2 == 0


@dataclass
class Trial:
    """One workload on one peer at one scale, and what its runs gave."""

    workload: str
    peer: str
    scale: float
    runs: int
    gengc_options: str = ""
    times_operations: bool = False
    threads: int | None = None  # for the workloads that take a number of them
    meters_lock: bool = False  # adds the figures of harness/lock_meter.c, and spoils those of time
    results: list[Figures] = field(default_factory=list)
    slow_operations: list[latency.SlowOperations] = field(default_factory=list)
    failure: Failure | None = None

    def __str__(self) -> str:
        threads = f" with {markdown.count(self.threads, 'thread')}" if self.threads else ""
        return f"{self.workload} at {self.scale:g}{threads} on {self.peer} {self.gengc_options}".strip()

    @property
    def is_measured(self) -> bool:
        return bool(self.results) and not self.failure

    def values(self, figure: str) -> list[float]:
        return [result[figure] for result in self.results]

    def median(self, figure: str) -> float:
        return statistics.median(self.values(figure))

    @property
    def seconds(self) -> float:
        return self.median("seconds")

    @property
    def rss(self) -> float:
        return self.median("peak_rss_bytes")

    def per_thousand_operations(self, figure: str) -> float:
        return self.median(figure) * 1000 / self.median("operations")

    def pauses(self) -> latency.Pauses:
        return latency.find_pauses(self.slow_operations, self.results[0]["operations"])

    def phase_of(self, operation: int) -> str:
        begun: list[str] = [name for first, name in self.results[0]["phases"] if first <= operation]
        return begun[-1] if begun else ""


def find(trials: Iterable[Trial], workload: str, peer: str, scale: float | None = None) -> Trial | None:
    """The matching trial, if it has results and has not failed."""
    return next((trial for trial in trials
                 if (trial.workload, trial.peer) == (workload, peer) and scale in (None, trial.scale)
                 and trial.is_measured), None)


def cell(trial: Trial, describe: Callable[[Trial], str], *others: Trial) -> str:
    """What describe says of the trial, if it and the others that describe reads were measured."""
    if trial.failure:
        return "failed"
    return describe(trial) if all(needed.is_measured for needed in (trial, *others)) else markdown.NOTHING


def time_and_rss(trial: Trial) -> str:
    return f"{markdown.timing(trial.values('seconds'))}, {markdown.mebibytes(trial.rss)}"


def ratio_cell(own: Trial, other: Trial, figure: str = "seconds") -> str:
    return cell(own, lambda trial: f"{trial.median(figure) / other.median(figure):.2f}", other)


def spreads(trials: Iterable[Trial]) -> str:
    """A sentence on how much the runs differed, or nothing if none was repeated."""
    shares = [markdown.spread(trial.values("seconds")) for trial in trials if len(trial.results) > 1 and trial.seconds]
    if not shares:
        return ""
    return f"Runs differ by {statistics.median(shares):.0%} as a rule, and by {max(shares):.0%} at most."


def failure_notes(trials: Iterable[Trial]) -> list[str]:
    return [f"{trial} {trial.failure}." for trial in trials if trial.failure]


def run_once(programs: Programs, trial: Trial, trials: Sequence[Trial]) -> Figures | Failure:
    variables = {}
    gengc_options = trial.gengc_options
    if trial.peer == "gengc-background":
        gengc_options = ",".join(filter(None, (gengc_options, "background=on")))
    elif trial.peer == "boehm-incremental":
        variables["GC_ENABLE_INCREMENTAL"] = "1"
    elif trial.peer == "boehm-sized":
        gengc = find(trials, trial.workload, "gengc", trial.scale)
        if gengc is None:
            return Failure("no run of gengc to take the heap size from")
        variables["GC_INITIAL_HEAP_SIZE"] = str(int(gengc.rss))

    if trial.meters_lock:
        variables["LD_PRELOAD"] = programs.built("bench-lock-meter.so").name
        # LD_PRELOAD cannot name a path with a space in it.
        variables["LD_LIBRARY_PATH"] = ":".join(filter(None, (str(programs.folder), os.getenv("LD_LIBRARY_PATH"))))

    threads = [trial.threads] if trial.threads else []
    command = [programs.path(trial.workload, program_of(trial.peer)), *threads, trial.scale]
    if not trial.times_operations:
        return programs.run(command, variables, gengc_options)
    if trial.peer.startswith("boehm"):
        # A conservative collector's timing depends on addresses. With random ones its pauses would fall on
        # other operations in each run, and pass for noise.
        command = ["setarch", "--addr-no-randomize", *command]
    with tempfile.NamedTemporaryFile() as log:
        result = programs.run([*command, log.name], variables, gengc_options)
        if not isinstance(result, Failure):
            trial.slow_operations.append(latency.read_log(Path(log.name)))
        return result


def run_interleaved(programs: Programs, trials: Sequence[Trial]) -> None:
    """Gives every trial its first run before any has its second, so that slow spells hit all alike."""
    for round_number in range(max(trial.runs for trial in trials)):
        for trial in trials:
            if trial.failure or not is_built(trial.workload, trial.peer) or round_number >= trial.runs:
                continue
            result = run_once(programs, trial, trials)
            if isinstance(result, Failure):
                trial.failure = result
            else:
                trial.results.append(result)
            outcome = result if isinstance(result, Failure) else f"{result['seconds']:.2f} s"
            print(f"[{round_number + 1}/{trial.runs}] {trial}: {outcome}", file=sys.stderr)


def problems(trials: Sequence[Trial]) -> list[str]:
    """What makes a benchmark fail. Another peer's crash is only a result."""
    found = [f"{trial} {trial.failure}" for trial in trials if trial.failure and program_of(trial.peer) in OWN]
    first: dict[tuple[str, float], tuple[str, Trial]] = {}
    for trial in trials:
        for checksum in sorted({result["checksum"] for result in trial.results}):
            expected, source = first.setdefault((trial.workload, trial.scale), (checksum, trial))
            if checksum != expected:
                found.append(f"{trial} gave the checksum {checksum}, but {source} gave {expected}")
    return found
