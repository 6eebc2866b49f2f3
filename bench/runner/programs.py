"""Builds the benchmark programs, and runs one at a time."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parents[2]

# The variables that would take a peer off its defaults.
TUNING_PREFIXES = ("GENGC_OPTIONS", "GC_", "MALLOC_CONF", "MIMALLOC_")

Figures = dict[str, Any]


class BenchError(Exception):
    """Ends the command with a message."""


@dataclass(frozen=True)
class Failure:
    """Stands in a table for figures that could not be had."""

    cause: str

    def __str__(self) -> str:
        return f"failed: {self.cause}"


def build_step(subject: str, *command: object) -> None:
    step = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if step.returncode != 0:
        raise BenchError(f"could not build {subject}:\n{step.stdout}{step.stderr}")


def build_with_cmake(subject: str, source: Path, folder: Path, targets: Sequence[str], definition: str) -> None:
    print(f"building {subject}", file=sys.stderr)
    build_step(subject, "cmake", "-S", source, "-B", folder, "-DCMAKE_BUILD_TYPE=Release", "-DBUILD_TESTING=OFF",
               definition)
    build_step(subject, "cmake", "--build", folder, "--parallel", os.cpu_count(), "--target", *targets)


def build(folder: Path) -> Path:
    """Makes a Release build in folder, and returns the folder of its benchmark programs."""
    build_with_cmake("the benchmarks", PROJECT, folder, ["gengc-bench"], "-DGENGC_BASELINE=")
    return folder / "bench"


def cause_of_failure(ended: subprocess.CompletedProcess[str]) -> str:
    how = signal.Signals(-ended.returncode).name if ended.returncode < 0 else f"exit {ended.returncode}"
    lines = ended.stderr.strip().splitlines()
    return f"{lines[-1]} ({how})" if lines else how


@dataclass(frozen=True)
class Programs:
    folder: Path
    gengc_options: str
    timeout_seconds: float

    def built(self, file: str) -> Path:
        if not (self.folder / file).exists():
            raise BenchError(f"{self.folder / file} is not built")
        return self.folder / file

    def path(self, name: str, peer: str = "gengc") -> Path:
        return self.built(f"bench-{name}-{peer}")

    def run(self, command: Sequence[object], variables: Mapping[str, str] | None = None,
            gengc_options: str = "") -> Figures | Failure:
        """What the command prints, as lines of JSON."""
        environment = {key: value for key, value in os.environ.items() if not key.startswith(TUNING_PREFIXES)}
        environment.update(variables or {})
        if options := ",".join(filter(None, (self.gengc_options, gengc_options))):
            environment["GENGC_OPTIONS"] = options
        try:
            ended = subprocess.run([str(word) for word in command], env=environment, capture_output=True,
                                   text=True, errors="replace", timeout=self.timeout_seconds, check=False)
        except subprocess.TimeoutExpired:
            return Failure(f"still running after {self.timeout_seconds:g} s")
        if ended.returncode != 0:
            return Failure(cause_of_failure(ended))
        return {name: value for line in ended.stdout.splitlines() for name, value in json.loads(line).items()}

    def repeat(self, commands: Mapping[str, Sequence[object]], runs: int) -> dict[str, list[Figures]]:
        """Runs the commands in turn, runs times over. None may fail."""
        results: dict[str, list[Figures]] = {name: [] for name in commands}
        for _ in range(runs):
            for name, command in commands.items():
                figures = self.run(command)
                if isinstance(figures, Failure):
                    raise BenchError(f"{name} {figures}")
                results[name].append(figures)
        return results
