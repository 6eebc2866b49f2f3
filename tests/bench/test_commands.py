#!/usr/bin/python3
"""Every command of bench/run on the real programs, at a tiny scale. No figure of time is judged."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from runner.commands.pauses import SHAPES
from runner.programs import PROJECT, Failure, Programs
from runner.trials import BUILDS, THREADED, WORKLOADS, Trial, is_built, problems, run_interleaved, run_once

PROGRAMS = Programs(Path(os.environ["BENCH_PROGRAMS"]), "", 60)
TINY = ("--scale", "0.002", "--runs", "1")


class Commands(unittest.TestCase):
    def setUp(self) -> None:
        self.docs = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def attempt(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(PROJECT / "bench" / "run"), *arguments, "--programs", str(PROGRAMS.folder),
                   "--write", "--docs", str(self.docs)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def output_of(self, *arguments: str) -> str:
        ended = self.attempt(*arguments)
        self.assertEqual(ended.returncode, 0, ended.stderr)
        [page] = [path.read_text() for path in self.docs.glob("*.md")]
        self.assertNotRegex(page, r"failed|missed|[Tt]arget\b")
        self.assertNotIn(str(self.docs), page)
        rows = {line for line in page.splitlines() if line.startswith("|")}
        self.assertLessEqual(rows, set(ended.stdout.splitlines()))
        self.assertRegex(page, r"\| -+ \|")
        return ended.stdout

    def assert_plot(self, name: str, label: str) -> None:
        self.assertIn(label, "".join(ElementTree.parse(self.docs / f"bench-{name}.svg").getroot().itertext()))

    def test_all_peers_share_each_checksum(self) -> None:
        peers = ("gengc", "typed", "gengc-background", "jemalloc", "mimalloc", "boehm", "boehm-sized")
        output = self.output_of("table", "--peers", ",".join(peers), *TINY)
        for workload in WORKLOADS:
            cells = "".join(r"\|[^|]* MiB +" if is_built(workload, peer) else r"\|[^|]*" for peer in peers)
            self.assertRegex(output, rf"\| `{workload}` +{cells}\|")
        self.assert_plot("table", "mimalloc")

    def test_pauses(self) -> None:
        output = self.output_of("pauses", "--peers", "gengc,jemalloc", *TINY)
        self.assertEqual(output.split("| Shape ")[1].count(" MiB "), len(SHAPES))
        self.assert_plot("pauses", "jemalloc")

    def test_inspection(self) -> None:
        self.assertRegex(self.output_of("inspection", *TINY), r"`labels=on` +\| 1\.\d{3} ")

    def test_scale(self) -> None:
        output = self.output_of("scale", "--workloads", "lru", "--small-runs", "1", *TINY)
        self.assertRegex(output, r"jemalloc +\| [\d,]+ → [\d,]+ ns")

    def test_sweep(self) -> None:
        output = self.output_of("sweep", "minor", "64K,20%", "--workloads", "queue", *TINY)
        self.assertIn("`minor=20%`", output)
        self.assert_plot("sweep-minor", "Longest pause")

    def test_sweep_passes_on_the_librarys_refusal(self) -> None:
        ended = self.attempt("sweep", "tenure", "1", "99", *TINY)
        self.assertEqual(ended.returncode, 1)
        self.assertRegex(ended.stderr, "tenure.*99")
        self.assertEqual(list(self.docs.iterdir()), [])

    def test_shared(self) -> None:
        output = self.output_of("shared", *TINY)
        for text in ("`private`", "`handoff`", "gengc, typed", "Eight threads over two", "All but 1 in 100,000"):
            self.assertIn(text, output)

    def test_both_builds_with_threads_pass_verify(self) -> None:
        trials = [Trial(workload, build, 0.0005, 1, "verify=on", threads=2)
                  for workload in THREADED for build in BUILDS]
        run_interleaved(PROGRAMS, trials)
        self.assertEqual(problems(trials), [])

    def test_cores(self) -> None:
        output = self.output_of("cores", "--threads", "3", "--workloads", "private,handoff", *TINY)
        self.assertEqual(re.findall(r"`(\w+)` +\| (\d) ", output),
                         [("private", "1"), ("private", "2"), ("private", "3"), ("handoff", "2")])

    def test_overhead(self) -> None:
        output = self.output_of("overhead", "--workloads", "lru,objects", *TINY)
        self.assertRegex(output, r"`lru` +(\| [\d.]+ / [\d.]+ +){4}\|")
        self.assertRegex(output, r"`objects` +(\| [\d.]+ / – +){4}\|")

    def test_locks(self) -> None:
        output = self.output_of("locks", "--workloads", "queue,objects,handoff", *TINY)
        self.assertEqual(len(re.findall(r"\d%", output)), 10)
        # Each of a message's 10 objects turns old as it is queued.
        self.assertRegex(output, r"`handoff` +\| `shared=on` +(\|[^|]*){2}\| 10,0\d\d / 10,0\d\d ")

    def test_the_lock_meter_refuses_a_heap_that_is_not_shared(self) -> None:
        self.assertEqual(run_once(PROGRAMS, Trial("lru", "gengc", 0.002, 1, meters_lock=True), []),
                         Failure("the heap is not shared (exit 1)"))

    def test_threads(self) -> None:
        self.assertRegex(self.output_of("threads", *TINY), r"\| \d+% ")

    def test_ephemerons(self) -> None:
        self.assertIn("2,000 entries", self.output_of("ephemerons", *TINY))

    def test_quiet(self) -> None:
        self.assertRegex(self.output_of("quiet", *TINY), r"Cyclic .* MiB")


if __name__ == "__main__":
    unittest.main()
