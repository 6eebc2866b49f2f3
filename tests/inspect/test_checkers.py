"""AddressSanitizer and Memcheck, on programs that use the uninstrumented shared library."""

import os
import subprocess
import unittest
from pathlib import Path

PROGRAMS = Path(os.environ["PROGRAMS"])
STALE = ["young", "large", "early-freed", "swept", "incremental", "moved", "moved-large"]
OVERRUNS = ["past-end", "past-full-cell", "past-large", "past-shrunk"]
ASAN = [str(PROGRAMS / "inspect-uses-asan")]
MEMCHECK = ["valgrind", "-q", "--error-exitcode=1", "--leak-check=full", str(PROGRAMS / "inspect-uses")]


def run(command: list[str], case: str) -> subprocess.CompletedProcess[str]:
    # Clang's ASan also obeys UBSAN_OPTIONS, which would turn its exit status into an abort.
    environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=1", "UBSAN_OPTIONS": ""}
    return subprocess.run([*command, case], env=environment, capture_output=True, text=True)


class Checkers(unittest.TestCase):
    def assert_finds_each_mistake(self, command: list[str], finding: str) -> None:
        for case in STALE + OVERRUNS:
            with self.subTest(case):
                done = run(command, case)
                self.assertEqual(done.returncode, 1, done.stderr)
                self.assertRegex(done.stderr, rf"(?s)\Areached\n.*{finding} of size 1.*wrong_write")

    def test_asan_finds_each_mistake(self) -> None:
        self.assert_finds_each_mistake(ASAN, "WRITE")

    def test_memcheck_finds_each_mistake(self) -> None:
        self.assert_finds_each_mistake(MEMCHECK, "Invalid write")

    def test_a_right_program_gets_no_report(self) -> None:
        for command in [ASAN, MEMCHECK]:
            with self.subTest(command[0]):
                done = run(command, "right")
                self.assertEqual((done.returncode, done.stderr), (0, ""))
