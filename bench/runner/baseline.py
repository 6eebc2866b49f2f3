"""Builds this tree's workloads on the library of another commit, the baseline."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from .programs import PROJECT, BenchError, build_step, build_with_cmake

REPOSITORY = PROJECT


def commit_of(revision: str) -> str:
    """The abbreviated hash of the commit that git knows by this name."""

    def parse(name: str) -> str:
        found = subprocess.run(["git", "-C", REPOSITORY, "rev-parse", "--verify", "--short", "--end-of-options", name],
                               capture_output=True, text=True, check=False)
        if found.returncode != 0 or found.stdout.startswith("^"):
            raise BenchError(f"'{revision}' names no commit of {REPOSITORY}\n{found.stderr}".strip())
        return found.stdout.strip()

    # In two steps, since a name such as `:/text` would take the suffix as part of its text.
    return parse(parse(revision) + "^{commit}")


def build_library(commit: str, folder: Path) -> None:
    """Unpacks the commit in folder, and builds its library in folder/build."""
    subject, archive = f"the library of {commit}", folder / "source.tar"
    folder.mkdir(parents=True, exist_ok=True)
    build_step(subject, "git", "-C", REPOSITORY, "archive", "--output", archive, commit)
    build_step(subject, "tar", "-C", folder, "-xf", archive)
    archive.unlink()
    build_with_cmake(subject, folder, folder / "build", ["gengc"], "-DGENGC_BUILD_BENCH=OFF")


def build_workloads(commit: str, folder: Path, workloads: Sequence[str], peers: Sequence[str]) -> Path:
    """Builds only these workloads, since an old commit may lack what others call. Returns the programs' folder."""
    unpacked = folder.resolve() / "commits" / commit
    build_library(commit, unpacked)
    for peer in peers:
        build_with_cmake(f"the workloads on {commit if peer == 'baseline' else 'this tree'}", PROJECT, folder,
                         [f"bench-{workload}-{peer}" for workload in workloads], f"-DGENGC_BASELINE={unpacked}")
    return folder / "bench"
