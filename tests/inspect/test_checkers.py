"""AddressSanitizer and Memcheck, on programs that use the uninstrumented shared library."""

import os
import subprocess
import unittest
from pathlib import Path

PROGRAMS = Path(os.environ["PROGRAMS"])
MISTAKES = ["young", "early-freed", "swept", "incremental", "moved", "past-end", "past-grown", "past-shrunk"]
# Sizes and alignments: inline, in a body, a run and a mapping; each with and without room to spare, and aligned.
PAYLOADS = [(13, 1), (32, 1), (1024, 1), (3000, 1), (8192, 1), (64, 64), (65536, 1), (100_001, 1), (20, 8192),
            (5_000_001, 1), (4 << 20, 2 << 20)]
CASES = [[mistake, str(size), str(alignment)] for mistake in MISTAKES for size, alignment in PAYLOADS]
TYPED_CASES = [["past-typed", "0", "1"], *([mistake, str(size), "1"] for mistake in ["past-tail", "past-bytes", "typed-dead"]
                                           for size in [16, 3000, 100_001])]
ASAN = [str(PROGRAMS / "inspect-uses-asan")]
MEMCHECK = ["valgrind", "-q", "--error-exitcode=1", "--leak-check=full", str(PROGRAMS / "inspect-uses")]


def run(command: list[str], case: list[str]) -> subprocess.CompletedProcess[str]:
    # Clang's ASan also obeys UBSAN_OPTIONS, which would turn its exit status into an abort.
    environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=1", "UBSAN_OPTIONS": ""}
    return subprocess.run([*command, *case], env=environment, capture_output=True, text=True)


class Checkers(unittest.TestCase):
    def assert_finds_each_mistake(self, command: list[str], finding: str, cases: list[list[str]]) -> None:
        for case in cases:
            with self.subTest(case):
                done = run(command, case)
                self.assertEqual(done.returncode, 1, done.stderr)
                self.assertRegex(done.stderr, rf"(?s)\Areached\n.*{finding} of size 1.*wrong_write")

    def test_asan_finds_each_mistake(self) -> None:
        self.assert_finds_each_mistake(ASAN, "WRITE", CASES + TYPED_CASES)

    def test_memcheck_finds_each_mistake(self) -> None:
        # Memcheck is slow to start. Every fourth case still has each mistake and each payload twice.
        self.assert_finds_each_mistake(MEMCHECK, "Invalid write", CASES[::4] + TYPED_CASES[::3])

    def test_a_right_program_gets_no_report(self) -> None:
        for command in [ASAN, MEMCHECK]:
            with self.subTest(command[0]):
                done = run(command, ["right"])
                self.assertEqual((done.returncode, done.stderr), (0, ""))
