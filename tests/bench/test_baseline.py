#!/usr/bin/python3
"""How `bench/run compare` finds and builds a commit, in a repository whose library is a stand-in."""

import io
import subprocess
import tempfile
import unittest
from contextlib import redirect_stderr
from pathlib import Path
from unittest import mock

from runner import baseline, cli
from runner.programs import BenchError

# Enough for `queue`, which then frees nothing. It has no gc_assign.
HEADER = """
#include <stdlib.h>
typedef enum { GC_OK } gc_error;
gc_error stand_in_init(const char *header);
#define gc_init() stand_in_init("%s header")
#define gc_on_error(handler, context) (void)(handler)
#define GC_ROOT NULL
#define gc_malloc(size, owner, finalizer) malloc(size)
#define gc_calloc(count, size, owner, finalizer) calloc(count, size)
#define gc_realloc(object, size, finalizer) realloc(object, size)
#define gc_link(owner, prev, now) (void)0
#define gc_store(owner, field, value) ((owner)->field = (value))
#define gc_enter() (void)0
#define gc_leave() (void)0
"""
LIBRARY = """
#include <stdio.h>
int stand_in_init(const char *header) { return fprintf(stderr, "%%s, %s library", header) < 0; }
"""


class Baseline(unittest.TestCase):
    def setUp(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.repository, self.build = folder / "repository", folder / "build"
        self.enterContext(mock.patch.object(baseline, "REPOSITORY", self.repository))
        self.errors = self.enterContext(redirect_stderr(io.StringIO()))
        self.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(gengc C)\nadd_subdirectory(src)\n")
        self.write("src/CMakeLists.txt", "add_library(gengc SHARED gc.c)\n")
        self.git("init")
        self.first = self.commit_version("first")

    def write(self, name: str, text: str) -> None:
        (self.repository / name).parent.mkdir(parents=True, exist_ok=True)
        (self.repository / name).write_text(text)

    def git(self, *arguments: str) -> str:
        settings = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
        return subprocess.run(["git", "-C", self.repository, *settings, *arguments],
                              capture_output=True, text=True, check=True).stdout.strip()

    def commit(self, message: str) -> str:
        self.git("add", ".")
        self.git("commit", "-m", message)
        return self.git("rev-parse", "--short", "HEAD")

    def commit_version(self, name: str) -> str:
        self.write("include/gengc/gc.h", HEADER % name)
        self.write("src/gc.c", LIBRARY % name)
        return self.commit(name)

    def refusal(self, revision: str, *more: str) -> str:
        self.assertEqual(cli.main(["compare", f"--against={revision}", "--build-dir", str(self.build), *more]), 1)
        return self.errors.getvalue()

    def test_any_name_of_a_commit_will_do(self) -> None:
        self.git("tag", "--no-sign", "-m", "annotated", "v1")
        self.commit_version("second")
        for revision in (self.first, "HEAD~", "v1", ":/first"):
            self.assertEqual(baseline.commit_of(revision), self.first)

    def test_what_is_no_commit_is_refused_before_any_build(self) -> None:
        for revision in ("nothing", "", "HEAD~", "HEAD:src", "HEAD..HEAD", "^HEAD", "--all", "0" * 40):
            self.assertIn(f"'{revision}' names no commit", self.refusal(revision))
        self.assertFalse(self.build.exists())

    def test_a_commit_that_does_not_build_is_named_with_the_compilers_words(self) -> None:
        self.write("src/gc.c", "#error unfinished\n")
        broken = self.commit("broken")
        self.assertRegex(self.refusal("HEAD"), f"(?s)could not build the library of {broken}:.*unfinished")

    def test_a_workload_gets_the_header_and_library_of_each_commit_in_turn(self) -> None:
        second = self.commit_version("second")
        self.write("src/gc.c", "#error not committed\n")
        for commit, name in ((second, "second"), (self.first, "first")):
            programs = baseline.build_workloads(commit, self.build, ["queue"], ["baseline"])
            ended = subprocess.run([programs / "bench-queue-baseline", "0.001"],
                                   capture_output=True, text=True, check=True)
            self.assertEqual(ended.stderr, f"{name} header, {name} library")

    def test_a_call_that_the_commit_lacks_is_named(self) -> None:
        with self.assertRaisesRegex(BenchError, f"(?s)could not build the workloads on {self.first}:.*gc_assign"):
            baseline.build_workloads(self.first, self.build, ["copies"], ["baseline"])


if __name__ == "__main__":
    unittest.main()
