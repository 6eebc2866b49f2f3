#!/usr/bin/python3
"""Every command of bench/run on the real programs, at a tiny scale. No figure of time is judged."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from runner.commands.pauses import SHAPES
from runner.programs import PROJECT
from runner.trials import WORKLOADS, is_built

TINY = ("--scale", "0.002", "--runs", "1")


class Commands(unittest.TestCase):
    def setUp(self) -> None:
        self.docs = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def attempt(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(PROJECT / "bench" / "run"), *arguments, "--programs", os.environ["BENCH_PROGRAMS"],
                   "--write", "--docs", str(self.docs)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def page_from(self, *arguments: str) -> str:
        ended = self.attempt(*arguments)
        self.assertEqual(ended.returncode, 0, ended.stderr)
        [page] = [path.read_text() for path in self.docs.glob("*.md")]
        self.assertNotIn("failed", page)
        self.assertNotIn(str(self.docs), page)
        return page

    def assert_plot(self, name: str, label: str) -> None:
        self.assertIn(label, "".join(ElementTree.parse(self.docs / f"bench-{name}.svg").getroot().itertext()))

    def test_all_peers_share_each_checksum(self) -> None:
        peers = ("gengc", "typed", "gengc-background", "jemalloc", "mimalloc", "boehm", "boehm-sized")
        page = self.page_from("table", "--peers", ",".join(peers), *TINY)
        for workload in WORKLOADS:
            cells = "".join(r"\|[^|]* MiB +" if is_built(workload, peer) else r"\|[^|]*" for peer in peers)
            self.assertRegex(page, rf"\| `{workload}` +{cells}\|")
        self.assert_plot("table", "mimalloc")

    def test_pauses(self) -> None:
        page = self.page_from("pauses", "--peers", "gengc,jemalloc", *TINY)
        self.assertEqual(page.partition("<!-- bench:shapes -->")[2].count(" MiB "), len(SHAPES))
        self.assert_plot("pauses", "jemalloc")

    def test_inspection(self) -> None:
        self.assertRegex(self.page_from("inspection", *TINY), r"`labels=on` +\| 1\.\d{3} ")

    def test_scale(self) -> None:
        page = self.page_from("scale", "--workloads", "lru", "--small-runs", "1", *TINY)
        self.assertRegex(page, r"jemalloc +\| [\d,]+ → [\d,]+ ns")

    def test_sweep(self) -> None:
        page = self.page_from("sweep", "minor", "64K,20%", "--workloads", "queue", *TINY)
        self.assertIn("`minor=20%`", page)
        self.assert_plot("sweep-minor", "Longest pause")

    def test_sweep_passes_on_the_librarys_refusal(self) -> None:
        ended = self.attempt("sweep", "tenure", "1", "99", *TINY)
        self.assertEqual(ended.returncode, 1)
        self.assertRegex(ended.stderr, "tenure.*99")
        self.assertEqual(list(self.docs.iterdir()), [])

    def test_shared(self) -> None:
        page = self.page_from("shared", *TINY)
        for text in ("`private`", "`handoff`", "Eight threads over two", "Longest operation of each run"):
            self.assertIn(text, page)

    def test_threads(self) -> None:
        self.assertIn("target 90%", self.page_from("threads", *TINY))

    def test_ephemerons(self) -> None:
        self.assertIn("2,000 entries", self.page_from("ephemerons", *TINY))

    def test_quiet(self) -> None:
        self.assertRegex(self.page_from("quiet", *TINY), r"Cyclic .* MiB")


if __name__ == "__main__":
    unittest.main()
