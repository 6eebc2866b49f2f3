"""gengc-check lists the lines of inputs/ that say "listed", and no others."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INPUTS = Path(__file__).resolve().parent / "inputs"
INCLUDE = f"-I{ROOT}/include"
Lines = list[tuple[str, int]]


def check(*arguments: str, folder: Path = INPUTS, **environment: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([ROOT / "src/packaging/gengc-check", *arguments], cwd=folder, env=os.environ | environment,
                          capture_output=True, text=True, check=False)


def expected(*files: str) -> Lines:
    return [(file, number) for file in sorted(files)
            for number, line in enumerate((INPUTS / file).read_text().splitlines(), 1) if "/* listed */" in line]


class Check(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(suffix=" with a space")))

    def assert_lists(self, done: subprocess.CompletedProcess[str], lines: Lines) -> None:
        self.assertEqual(done.stderr, "")
        found = re.findall(r"^(?:src/)?(.+?):(\d+):\d+: ", done.stdout, re.MULTILINE)
        self.assertEqual([(file, int(line)) for file, line in found], lines)
        self.assertEqual(done.returncode, 1 if lines else 0)

    def assert_refuses(self, done: subprocess.CompletedProcess[str], cause: str) -> None:
        self.assertRegex(done.stderr, cause)
        self.assertNotIn("Traceback", done.stderr)
        self.assertEqual(done.returncode, 2)

    def test_c(self) -> None:
        for flags in [], ["-O2", "-D_FORTIFY_SOURCE=2", "-Wall", "-Werror", "-fdiagnostics-color=always", "-fanalyzer"]:
            with self.subTest(flags=flags):
                done = check("typed.c", "untyped.c", "--", INCLUDE, *flags)
                self.assert_lists(done, expected("typed.c", "types.h", "untyped.c"))
                self.assertRegex(done.stdout, r"untyped.c:\d+:5: store to owner->next lacks gc_assign\n")

    def test_cpp(self) -> None:
        for flags in [], ["-std=c++20"]:
            self.assert_lists(check("classes.cpp", "--", INCLUDE, *flags), expected("classes.cpp"))

    def test_the_library_s_own_headers_are_left_out_by_any_route(self) -> None:
        (self.folder / "a.c").write_text('#include "gc.h"\n')
        self.assert_lists(check("a.c", "--", f"{INCLUDE}/gengc/manualgc", folder=self.folder), [])

    def test_a_database_with_relative_paths_is_found_or_named(self) -> None:
        shutil.copytree(INPUTS, self.folder / "src")
        build = self.folder / "build"
        build.mkdir()
        entry = {"directory": str(build), "file": "../src/typed.c",
                 "arguments": ["gcc", INCLUDE, "-c", "../src/typed.c"]}
        (build / "compile_commands.json").write_text(json.dumps([entry]))
        self.assert_lists(check("src/typed.c", folder=self.folder), expected("typed.c", "types.h"))
        shutil.copytree(build, self.folder / "out")
        (build / "compile_commands.json").write_text("[{")
        self.assert_lists(check("src/typed.c", "-p", "out", folder=self.folder), expected("typed.c", "types.h"))
        self.assert_refuses(check("src/typed.c", folder=self.folder), "cannot be read as a compilation database")

    def test_windows_line_ends_and_latin_1(self) -> None:
        (self.folder / "a.c").write_bytes(b"char *a; /* \xe9 */\r\nvoid f(void) {\r\n  /* gengc: plain */\r\n"
                                          b'  a = "\xe9";\r\n  a = 0;\r\n}\r\n')
        self.assert_lists(check("a.c", "--", folder=self.folder), [("a.c", 5)])

    def test_what_cannot_be_checked_is_an_error(self) -> None:
        (self.folder / "broken.c").write_text("void f(void) { undeclared = 1; }\n")
        (self.folder / "sound.c").write_text("char *a;\nvoid f(void) { a = 0; }\n")
        both = check("broken.c", "sound.c", "--", folder=self.folder)
        self.assert_refuses(both, r"broken.c does not compile.*\n.*broken.c:1:16: error: .*undeclared")
        self.assertIn("sound.c:2:", both.stdout)
        self.assert_refuses(check("typed.c", "--", "-nostdinc"), "'gengc/gc.h' file not found")
        self.assert_refuses(check("sound.c", folder=self.folder), "no compile_commands.json.*-p.*after --")
        self.assert_refuses(check("missing.c", "--"), "missing.c: no such file")
        self.assert_refuses(check(".", "--"), "is a folder")
        self.assert_refuses(check("typed.c", "--", CLANG_QUERY="absent"), "absent was not found.*clang-tools")
        self.assert_refuses(check("typed.c", "--", CLANG_QUERY="true"), "true failed")
        self.assert_refuses(check(), "usage")
