"""The gdb script reads a core file, with a library that has been stripped of all symbols."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

CRASH = Path(os.environ["PROGRAMS"]) / "production-crash"
SCRIPT = Path(__file__).resolve().parents[2] / "src/packaging/gdb/gengc-gdb.py"


def gdb(*arguments: str | Path, environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(["gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off", *arguments], text=True,
                          env=os.environ | (environment or {}), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return done.stdout


class Core(unittest.TestCase):
    options = ""
    core: Path

    @classmethod
    def setUpClass(cls) -> None:
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.core = folder / "core"
        subprocess.run(["strip", "-o", folder / "libgengc.so.1", os.environ["LIBRARY"]], check=True)
        log = gdb("-ex", f"set environment LD_PRELOAD {folder}/libgengc.so.1", "-ex", "run", "-ex",
                  f"generate-core-file {cls.core}", CRASH, environment={"GENGC_OPTIONS": cls.options})
        assert "SIGABRT" in log and cls.core.exists(), log

    def ask(self, *commands: str) -> str:
        words = [word for command in ("echo ==\\n", *commands) for word in ("-ex", command)]
        answer = gdb("-x", SCRIPT, *words, CRASH, self.core).partition("==\n")[2]
        self.assertNotIn("Python Exception", answer)
        return answer

    def test_statistics(self) -> None:
        answer = self.ask("gengc stats")
        self.assertIn('heap 1 "main\\x1b[2J"', answer)
        self.assertRegex(answer, r"\n  objects +2012[12]\n")
        self.assertRegex(answer, r"\n  majors +1\n")

    def test_census(self) -> None:
        answer = self.ask("gengc census")
        self.assertRegex(answer, r"label\n +20110 +321760  filler\n +1 +102400  buffer\n +1 +\d+  void \*\[\]\n +1 +768  make_unnamed\+\d+\n")
        self.assertRegex(answer, r" 1 +16  newest\n")
        self.assertRegex(answer, r" 20123 +\d+  \(total\)")

    def test_links_and_holders(self) -> None:
        heading, links, holders = self.ask("gengc object subject").replace("holders:", "links:").split("links:\n")
        self.assertRegex(heading, r"^0x\w+ is user 0x\w+ \(16 bytes, old\) in heap 1")
        self.assertCountEqual([line.split()[0] for line in links.splitlines()], ["name", "buffer"])
        self.assertCountEqual(
            [line.strip().partition(" 0x")[0].removesuffix(" of the stack") for line in holders.splitlines()],
            ["the root", 'the handle "a label too long for the handle"', "the field at", "the scope at depth 2",
             "array", "set", "wide", "late", "stored", "record", "void *[]"])
        self.assertRegex(holders, r"wide .*, 2 times\n")

    def test_declared_fields(self) -> None:
        self.assertRegex(self.ask("gengc object typed"),
                         r"Its type is record\.\nfields:\n  tagged = user .* \+ 1\n  texts\[0\] = 0x\w+, which is no object\n"
                         r"  texts\[2\] = name .* \+ 9\n  table = void \*\[\] .*\)\nholders:\n  the root\n$")
        holders = self.ask("gengc object subject")
        self.assertRegex(holders, r"record .*, in tagged\n")
        self.assertRegex(holders, r"void \*\[\] .*, in \[7\]\n")

    def test_a_wide_parent(self) -> None:
        self.assertRegex(self.ask("gengc object wide"), r"\.\.\. and 19951 more\nholders:\n  the root\n$")

    def test_other_addresses(self) -> None:
        answer = self.ask("gengc object (char *)buffer + 99999", "gengc object gone", "gengc object &subject",
                          "gengc object", "gengc object nonsense")
        self.assertRegex(answer, r"is at offset 99999 of buffer .*\nlinks: none\nholders:\n  user .*\n"
                                 r".*reclaimed\n.*in no object of any heap\nUsage: gengc object ADDRESS\nNo symbol")


class CoreOfSharedHeap(Core):
    options = "shared=on"


class CoreOfSampledHeap(Core):
    options = "sample=1K,tenure=2"
