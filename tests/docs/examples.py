#!/usr/bin/python3
"""Compiles and runs every C and C++ example of the given Markdown pages.

Each ```c or ```cpp block is a whole program. It must compile without a warning, exit with status 0 and write nothing to
stderr. If the next fenced block is an ```output block, that is what the program must print; there, "..."
stands for any text within a line, and a line of only "..." for any number of lines.

A comment on the line above the block changes this, with one or more words: <!-- example: stderr fails -->

    fails       the program must end with another status, or by a signal; implies stderr
    stderr      the program may write to stderr, which counts as part of its output
    jansson     link Jansson
    manualgc    put the manualgc header on the include path
    asan        build with AddressSanitizer; left out where the library has another sanitizer
    NAME=VALUE  set an environment variable, as in GENGC_OPTIONS=verify=on,stress=on
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STRICT = "-g -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror".split()
FLAGS_OF_LANGUAGE = {"c": ["-std=gnu11", "-Wstrict-prototypes"], "cpp": ["-std=c++17", "-lstdc++"]}
FLAGS_OF_WORD = {
    "fails": [],
    "stderr": [],
    "jansson": ["-ljansson"],
    "manualgc": [f"-I{ROOT}/include/gengc/manualgc"],
    "asan": ["-fsanitize=address"],
}
BLOCK = re.compile(
    r"^(?:<!-- example:(?P<words>[^\n]*)-->\n+)?(?P<indent> *)```(?P<language>\w*)\n(?P<text>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)


class Failure(Exception):
    """An example did not do what its page says."""


@dataclass(frozen=True)
class Example:
    page: Path
    line: int
    language: str
    source: str
    words: list[str]
    output: str | None


def block_text(block: re.Match[str]) -> str:
    return re.sub(f"(?m)^{block['indent']}", "", block["text"])


def examples_of(page: Path) -> list[Example]:
    text = page.read_text()
    blocks = list(BLOCK.finditer(text))
    return [
        Example(
            page=page,
            line=text.count("\n", 0, block.start("text")) + 1,
            language=block["language"],
            source=block_text(block),
            words=shlex.split(block["words"] or ""),
            output=block_text(after) if after and after["language"] == "output" else None,
        )
        for block, after in zip(blocks, [*blocks[1:], None])
        if block["language"] in FLAGS_OF_LANGUAGE
    ]


def matches(expected: str, actual: str) -> bool:
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in expected.splitlines()
    )
    return re.fullmatch(pattern, actual) is not None


def build(example: Example, compiler: list[str], library: Path, program: Path) -> None:
    words = [word for word in example.words if "=" not in word]
    if unknown := set(words) - FLAGS_OF_WORD.keys():
        raise Failure(f"unknown words {sorted(unknown)}; allowed: {', '.join(FLAGS_OF_WORD)}, NAME=VALUE")
    source = program.with_suffix(f".{example.language}")
    source.write_text(example.source)
    command = [*compiler, *STRICT, f"-I{ROOT}/include", source.name, "-o", program.name, "-pthread"]
    command += [*FLAGS_OF_LANGUAGE[example.language], str(library), f"-Wl,-rpath,{library.parent}"]
    command += [flag for word in words for flag in FLAGS_OF_WORD[word]]
    result = subprocess.run(command, cwd=program.parent, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise Failure(f"does not compile:\n{result.stderr}")


def run(example: Example, program: Path) -> None:
    must_fail = "fails" in example.words
    result = subprocess.run(
        [program],
        cwd=program.parent,
        env=os.environ | dict(word.split("=", 1) for word in example.words if "=" in word),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if must_fail or "stderr" in example.words else subprocess.PIPE,
        text=True,
        errors="replace",
        timeout=60,
        check=False,
    )
    # AddressSanitizer prints this about any program that switches contexts.
    errors = re.sub(r".*ASan doesn't fully support makecontext.*\n", "", result.stderr or "")
    if (result.returncode != 0) != must_fail or errors:
        raise Failure(f"ended with status {result.returncode}:\n{result.stdout}{errors}")
    if example.output is not None and not matches(example.output, result.stdout):
        raise Failure(f"printed:\n{result.stdout}instead of:\n{example.output}")


def check_format(example: Example) -> None:
    command = ["clang-format", "--dry-run", "-Werror", f"--assume-filename={ROOT}/example.{example.language}"]
    result = subprocess.run(command, input=example.source, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise Failure(f"is not formatted:\n{result.stderr}")


def check(example: Example, options: argparse.Namespace) -> None:
    if options.format:
        check_format(example)
        return
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "example"
        build(example, shlex.split(options.compiler), options.library.resolve(), program)
        run(example, program)


def is_selected(example: Example, options: argparse.Namespace) -> bool:
    if "asan" in example.words and "-fsanitize=thread" in options.compiler:
        return False
    return options.only is None or options.only in example.source


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pages", nargs="*", type=Path, help="default: README.md and docs/*.md")
    parser.add_argument("--compiler", default="cc", help="the compiler and the flags of the library's build")
    parser.add_argument("--only", metavar="TEXT", help="only the examples that contain this text")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--library", type=Path, help="libgengc.so")
    action.add_argument("--format", action="store_true", help="only check the examples with clang-format")
    options = parser.parse_args()

    pages = options.pages or [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
    examples = [example for page in pages for example in examples_of(page) if is_selected(example, options)]
    failures = 0
    for example in examples:
        try:
            check(example, options)
        except (Failure, subprocess.TimeoutExpired) as failure:
            failures += 1
            print(f"{example.page}:{example.line}: {failure}")
    print(f"{len(examples)} examples, {failures} failed")
    return 1 if failures or not examples else 0


if __name__ == "__main__":
    sys.exit(main())
