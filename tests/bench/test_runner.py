#!/usr/bin/python3
"""The runner's arithmetic and its handling of failure, against stand-in programs with known figures."""

import io
import json
import os
import tempfile
import unittest
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

from runner import cli, latency, markdown
from runner.commands import cores
from runner.programs import BenchError


class PauseMethod(unittest.TestCase):
    def test_noise_is_not_a_pause(self) -> None:
        runs = [{5: 9_000, 7: 800_000}, {5: 7_000, 7: 3_000, 8: 500_000}, {5: 8_000, 7: 4_000}]
        self.assertEqual(latency.find_pauses(runs, 100), latency.Pauses(7_000, 5, 7_000, 8_000, 800_000))

    def test_an_operation_that_was_fast_once_is_fast(self) -> None:
        pauses = latency.find_pauses([{1: 50_000}, {}], 100)
        self.assertEqual((pauses.longest_ns, pauses.longest_operation), (0, None))

    def test_percentile_leaves_out_one_operation_in_ten_thousand(self) -> None:
        run = {index: 10_000 + index for index in range(10)}
        self.assertEqual(latency.find_pauses([run], 30_000).percentile_9999_ns, 10_006)
        self.assertEqual(latency.find_pauses([run], 100_000).percentile_9999_ns, 0)


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))


class Regions(InFolder):
    def test_only_the_region_changes(self) -> None:
        page = self.folder / "page.md"
        page.write_text("above\n<!-- bench:a -->\nold\n<!-- /bench:a -->\nbelow\n")
        markdown.write_region(page, "a", "new")
        markdown.write_region(page, "b", "more")
        self.assertEqual(page.read_text(), "above\n<!-- bench:a -->\nnew\n<!-- /bench:a -->\nbelow\n"
                                           "\n<!-- bench:b -->\nmore\n<!-- /bench:b -->\n")

    def test_an_unclosed_region_loses_no_prose(self) -> None:
        page = self.folder / "page.md"
        page.write_text("<!-- bench:a -->\nprose\n")
        with self.assertRaisesRegex(BenchError, "/bench:a"):
            markdown.write_region(page, "a", "new")
        self.assertEqual(page.read_text(), "<!-- bench:a -->\nprose\n")


class Table(InFolder):
    def program(self, peer: str, seconds: float = 1, checksum: str = "ab", first: str = "",
                mebibytes: int = 1) -> None:
        figures = {"seconds": seconds, "peak_rss_bytes": mebibytes * 2**20, "checksum": checksum}
        script = self.folder / f"bench-lru-{peer}"
        script.write_text(f"#!/bin/sh\n{first}\necho '{json.dumps(figures)}'\n")
        script.chmod(0o755)

    def table(self, peers: str, *more: str) -> tuple[int, str]:
        output = io.StringIO()
        with redirect_stdout(output), redirect_stderr(output):
            status = cli.main(["--programs", str(self.folder), "--workloads", "lru", "--peers", peers, *more])
        return status, output.getvalue()

    def test_each_ratio_is_given_for_both_builds(self) -> None:
        for peer, seconds, mebibytes in (("gengc", 2, 6), ("typed", 1, 3), ("jemalloc", 1, 2),
                                         ("mimalloc", 0.5, 1), ("boehm", 4, 10)):
            self.program(peer, seconds, mebibytes=mebibytes)
        status, output = self.table("Boehm, JEMALLOC; gengc typed mimalloc", "--runs", "1")
        self.assertEqual(status, 0)
        self.assertIn("| `lru` | 2.00 / 1.00 | 4.00 / 2.00 | 0.50 / 0.25 | 3.00 / 1.50 | 0.60 / 0.30 |",
                      " ".join(output.split()))
        self.assertIn("gengc, typed", output)

    def test_a_workload_without_a_typed_build_has_one_ratio(self) -> None:
        for peer in ("gengc", "jemalloc"):
            self.program(peer)
            (self.folder / f"bench-lru-{peer}").rename(self.folder / f"bench-buffers-{peer}")
        status, output = self.table("gengc,typed,jemalloc", "--workloads", "buffers", "--runs", "1")
        self.assertEqual(status, 0)
        self.assertIn("| `buffers` | 1.00 / – | – | – | 1.00 / – | – |", " ".join(output.split()))

    def test_runs_are_interleaved(self) -> None:
        order = self.folder / "order"
        for peer in ("gengc", "boehm"):
            self.program(peer, first=f"echo {peer} >> {order}")
        self.table("gengc,boehm", "--runs", "3", "--runs-of", "Boehm = 2")
        self.assertEqual(order.read_text().split(), ["gengc", "boehm", "gengc", "boehm", "gengc"])

    def test_a_different_checksum_fails(self) -> None:
        self.program("gengc")
        self.program("boehm", checksum="cd")
        status, output = self.table("gengc,boehm")
        self.assertEqual(status, 1)
        self.assertIn("boehm gave the checksum cd", output)

    def test_a_crash_is_shown_and_only_gengcs_fails_the_command(self) -> None:
        for peer, expected in (("boehm", 0), ("gengc", 1), ("typed", 1)):
            self.program(peer, first="echo broken >&2; kill -KILL $$")
            status, output = self.table(peer)
            self.assertEqual(status, expected)
            self.assertRegex(output, r"`lru` on [\w, ]+ failed: broken \(SIGKILL\)\.")

    def test_peers_get_their_own_settings_and_none_of_the_callers(self) -> None:
        seen = self.folder / "seen"
        self.program("gengc", first=f'echo "gengc $GENGC_OPTIONS" >> {seen}')
        self.program("boehm", first=f'echo "boehm $GC_INITIAL_HEAP_SIZE/$GC_ENABLE_INCREMENTAL" >> {seen}')
        with mock.patch.dict(os.environ, GENGC_OPTIONS="auto=off", GC_INITIAL_HEAP_SIZE="7"):
            self.table("gengc,boehm,boehm-sized,boehm-incremental", "--runs", "1")
        self.assertEqual(seen.read_text().splitlines(), ["gengc ", "boehm /", "boehm 1048576/", "boehm /1"])


class Compare(InFolder):
    def program(self, name: str, seconds: Sequence[float], mebibytes: int = 1, checksum: str = "ab") -> None:
        """Its runs take these times in turn, and note how they were called."""
        script = self.folder / f"bench-{name}"
        lines = [json.dumps({"seconds": time, "peak_rss_bytes": mebibytes * 2**20, "checksum": checksum})
                 for time in seconds]
        script.with_suffix(".runs").write_text("\n".join(lines) + "\n")
        script.write_text(f'#!/bin/sh\necho {name} "$@" $GENGC_OPTIONS >> {self.folder}/calls\n'
                          'grep -m1 . "$0.runs" && sed -i 1d "$0.runs"\n')
        script.chmod(0o755)

    def compare(self, workloads: str, runs: int, *more: str) -> tuple[int, str]:
        output = io.StringIO()
        with redirect_stdout(output), redirect_stderr(output):
            status = cli.main(["compare", "--programs", str(self.folder), "--workloads", workloads,
                               "--runs", str(runs), *more])
        return status, output.getvalue()

    def test_ratios_are_this_trees_over_the_commits(self) -> None:
        self.program("objects-gengc", (9, 8, 1), mebibytes=3)
        self.program("objects-baseline", (2, 2, 2))
        self.program("cache-gengc", (1, 1, 1))
        self.program("cache-baseline", (1, 2, 1), mebibytes=3)
        status, output = self.compare("objects,cache", 3)
        self.assertEqual(status, 0)
        self.assertRegex(output, r"`objects` .*\| 4\.00 +\| 0\.50 +\| 3\.00 ")
        self.assertRegex(output, r"Geometric mean .*\| 2\.00 +\| 0\.71 +\| 1\.00 ")

    def test_both_sides_run_in_turn_with_the_same_arguments(self) -> None:
        for name in ("lru-gengc", "lru-baseline", "cache-gengc", "cache-baseline"):
            self.program(name, (1, 1))
        self.compare("lru,cache", 2, "--threads", "8", "--scale", "0.5", "--options", "tenure=2")
        self.assertEqual((self.folder / "calls").read_text().splitlines(),
                         ["lru-gengc 0.5 tenure=2", "lru-baseline 0.5 tenure=2",
                          "cache-gengc 8 0.5 tenure=2", "cache-baseline 8 0.5 tenure=2"] * 2)

    def test_a_different_checksum_fails(self) -> None:
        self.program("lru-gengc", (1,))
        self.program("lru-baseline", (1,), checksum="cd")
        status, output = self.compare("lru", 1)
        self.assertEqual(status, 1)
        self.assertIn("baseline gave the checksum cd", output)

    def test_a_crash_of_the_commit_fails_and_gives_no_ratio(self) -> None:
        self.program("lru-gengc", (1, 1))
        self.program("lru-baseline", (1,))
        status, output = self.compare("lru", 2)
        self.assertEqual(status, 1)
        self.assertRegex(output, r"`lru` .*\| failed +\| +\| +\| +\|")


class SharedHeaps(InFolder):
    def program(self, name: str, cases: Mapping[str, Mapping[str, object]]) -> None:
        """Prints the figures of the first pattern that matches its first argument and its options."""
        usual = {"seconds": 1, "peak_rss_bytes": 2**20, "operations": 2_000_000, "checksum": "ab"}
        branches = "".join(f"{pattern}) echo '{json.dumps({**usual, **figures})}';;\n"
                           for pattern, figures in cases.items())
        script = self.folder / f"bench-{name}"
        script.write_text(f'#!/bin/sh\ncase "$1,$GENGC_OPTIONS" in\n{branches}*) exit 1;;\nesac\n')
        script.chmod(0o755)

    def output_of(self, *arguments: str, status: int = 0) -> str:
        output = io.StringIO()
        with redirect_stdout(output), redirect_stderr(output):
            ended = cli.main([*arguments, "--programs", str(self.folder), "--runs", "1"])
        self.assertEqual(ended, status, output.getvalue())
        return " ".join(output.getvalue().split())

    def test_overhead_is_over_the_same_build(self) -> None:
        for build, seconds in (("gengc", 2), ("typed", 1)):
            self.program(f"lru-{build}", {"*shared=on": {"seconds": 3, "peak_rss_bytes": 2**21},
                                          "*background=on": {"seconds": 4}, "*": {"seconds": seconds}})
        self.assertIn("| `lru` | 1.50 / 3.00 | 2.00 / 4.00 | 2.00 / 2.00 | 1.00 / 1.00 |",
                      self.output_of("overhead", "--workloads", "lru"))

    def test_sharing_must_not_change_the_checksum(self) -> None:
        self.program("buffers-gengc", {"*shared=on": {"checksum": "cd"}, "*": {}})
        self.assertIn("shared=on gave the checksum cd", self.output_of("overhead", "--workloads", "buffers", status=1))

    def test_counts_are_for_a_thousand_operations(self) -> None:
        (self.folder / "bench-lock-meter.so").touch()
        figures = {"lock_share": 0.125, "locks": 5_000, "promoted": 4_000_000, "epochs": 20}
        self.program("cache-gengc", {"4,*": figures})
        self.program("cache-typed", {"4,*": figures | {"lock_share": 0.05}})
        self.assertIn("| `cache` | `shared=on` | 12.5% / 5.0% | 2.50 / 2.50 | 2,000 / 2,000 | 0.01 / 0.01 |",
                      self.output_of("locks", "--workloads", "cache", "--threads", "4"))

    def test_throughput_is_over_the_fewest_threads_and_goes_up_to_the_cores(self) -> None:
        for workload in ("private", "handoff"):
            for peer in ("gengc", "typed", "counts"):
                self.program(f"{workload}-{peer}", {f"{count},*": {"team_seconds": 2 / count} for count in range(1, 5)})
            self.program(f"{workload}-boehm", {"[12],*": {"team_seconds": 4}})
        with mock.patch("os.sched_getaffinity", return_value=range(4)):
            output = self.output_of("cores", "--workloads", "private,handoff")
        self.assertIn("| `private` | 2 | 2.00 (2.00) | 2.00 (2.00) | 1.00 (0.50) | 2.00 (2.00) | – |", output)
        self.assertIn("| `handoff` | 4 | 2.00 (4.00) | 2.00 (4.00) | failed | 2.00 (4.00) | – |", output)
        self.assertNotIn("| `handoff` | 3 |", output)

    def test_many_threads_are_measured_in_doubling_steps(self) -> None:
        self.assertEqual(cores.thread_counts(48), [*range(1, 9), 16, 32, 48])

    def test_handoff_needs_pairs(self) -> None:
        self.assertIn("two threads", self.output_of("cores", "--workloads", "handoff", "--threads", "1", status=1))
        self.assertIn("even number", self.output_of("locks", "--threads", "3", status=1))


class CountGate(InFolder):
    def gate(self, counts: Mapping[str, float], *more: str) -> int:
        with mock.patch("runner.commands.counts.measure", return_value=counts):
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                return cli.main(["counts", "--programs", str(self.folder),
                                 "--record-file", str(self.folder / "record.json"), *more])

    def test_only_a_rise_of_more_than_a_quarter_and_one_fails(self) -> None:
        self.assertEqual(self.gate({"many": 100, "few": 0}, "--record"), 0)
        changes = ({"many": 126, "few": 1}, {"many": 127}, {"few": 1.1}, {"new": 0})
        self.assertEqual([self.gate(counts) for counts in changes], [0, 1, 1, 1])


class InstructionGate(InFolder):
    def gate(self, counted: float, *more: str) -> int:
        with mock.patch("runner.commands.instructions.count", return_value=counted):
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                return cli.main(["instructions", "--programs", str(self.folder),
                                 "--record-file", str(self.folder / "record.json"), *more])

    def test_only_a_rise_of_more_than_five_percent_fails(self) -> None:
        self.assertEqual(self.gate(100, "--record"), 0)
        self.assertEqual([self.gate(counted) for counted in (50, 105, 105.1)], [0, 0, 1])

    def test_a_call_without_a_record_fails(self) -> None:
        (self.folder / "record.json").write_text("{}")
        self.assertEqual(self.gate(100), 1)


if __name__ == "__main__":
    unittest.main()
