"""Go's pprof reads the heap profile, and finds the leak in it."""

import io
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LEAKS = Path(os.environ["PROGRAMS"]) / "production-leaks"
SHAPES = ["small", "bodies", "buffers", "giants", "typed", "grown", "shrunk", "from_module"]
# Each leak then has about 1,500 samples, so a figure is 15% off less than once in a million runs.
SAMPLE = "sample=16K"


def fields_of(message: bytes) -> Iterator[tuple[int, Any]]:
    """The numbers and byte strings of a Protocol Buffers message, each with the number of its field."""
    stream = io.BytesIO(message)

    def varint() -> int:
        byte = stream.read(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * varint()

    while stream.tell() < len(message):
        field, wire_type = divmod(varint(), 8)
        yield field, stream.read(varint()) if wire_type == 2 else varint()


class Profile(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.profile = self.folder / "heap.pb"

    def leak(self, shape: str, options: str = "", later: str | bytes = SAMPLE, program: Path = LEAKS) -> list[int]:
        environment = os.environ | {"GENGC_OPTIONS": options}
        done = subprocess.run([program, shape, self.profile, later], env=environment, capture_output=True, check=True)
        return [int(word) for word in done.stdout.split()]

    def pprof(self, *flags: str) -> str:
        done = subprocess.run(["go", "tool", "pprof", *flags, self.profile], capture_output=True, check=True)
        return done.stdout.decode()

    def cumulative(self, kind: str) -> dict[str, int]:
        top = self.pprof("-top", "-nodefraction=0", f"-sample_index={kind}", *["-unit=B"] * kind.endswith("space"))
        return {name: int(amount) for amount, name in re.findall(r"% +(\d+)B? +[\d.]+% +([^\s.]+)\S*$", top, re.MULTILINE)}

    def assert_finds(self, shape: str, options: str) -> None:
        _, leaked = self.leak(shape, options)
        in_use = self.cumulative("inuse_space")
        self.assertAlmostEqual(in_use[f"leak_{shape}"] / leaked, 1, delta=0.15)
        self.assertNotIn("make_garbage", in_use)

    def test_it_names_each_leak_with_its_bytes(self) -> None:
        for options in ["", "shared=on"]:
            for shape in SHAPES:
                with self.subTest(shape=shape, options=options):
                    self.assert_finds(shape, options)

    def test_in_other_modes(self) -> None:
        for options in ["background=on", "mode=incremental", "labels=on", "tenure=3"]:
            with self.subTest(options=options):
                self.assert_finds("small", options)

    def test_it_counts_objects_and_what_has_died(self) -> None:
        objects, _ = self.leak("small")
        self.assertAlmostEqual(self.cumulative("inuse_objects")["leak_small"] / objects, 1, delta=0.15)
        self.assertAlmostEqual(self.cumulative("alloc_objects")["make_garbage"] / objects, 3, delta=0.45)
        self.assertAlmostEqual(self.cumulative("alloc_space")["make_garbage"] / objects / (16 + 64 + 256), 1, delta=0.15)

    def test_stacks_start_at_the_caller_and_need_no_binary(self) -> None:
        program = Path(shutil.copy(LEAKS, self.folder))
        self.leak("small", program=program)
        program.unlink()
        self.assertRegex(self.pprof("-traces"), r"MB +xalloc\S*\n +leak_small\n +serve\n")

    def test_pprof_can_add_the_lines(self) -> None:
        self.leak("from_module")
        self.assertRegex(self.pprof("-top", "-lines", "-symbolize=local:force"), r"leak_in_module \S*module\.c:6\n")

    def test_a_stripped_program_is_named_from_its_original(self) -> None:
        stripped = self.folder / "stripped"
        subprocess.run(["strip", "-o", stripped, LEAKS], check=True)
        self.leak("small", program=stripped)
        self.assertIn("leak_small", self.pprof("-top", "-symbolize=local:force", str(LEAKS)))

    def test_stacks_past_the_limit_keep_their_bytes(self) -> None:
        _, leaked = self.leak("deep", later="sample=1")
        in_use = self.cumulative("inuse_space")
        self.assertEqual(in_use["xalloc"], leaked)
        self.assertLess(in_use["leak_deep"], leaked / 2)

    def test_mappings_count_up_from_1_as_parca_wants(self) -> None:
        """pprof numbers them anew as it reads, so this reads the file itself."""
        self.leak("from_module")
        profile = list(fields_of(self.profile.read_bytes()))
        mappings = [dict(fields_of(value)) for field, value in profile if field == 3]
        self.assertGreater(len(mappings), 1)
        self.assertEqual([mapping[1] for mapping in mappings], list(range(1, len(mappings) + 1)))
        for location in (dict(fields_of(value)) for field, value in profile if field == 4):
            home = mappings[location[2] - 1]
            self.assertIn(location[3], range(home[2], home[3]))

    def test_names_stay_text(self) -> None:
        self.leak("typed", later=SAMPLE.encode() + b",name='a\"\n\x1b\xff\xc3\xa9'")
        tags = self.pprof("-tags")
        self.assertIn('a"\\x0a\\x1b\\xffé\n', tags)
        self.assertRegex(tags, r"type: .*\n.*: record\n")

    def test_it_says_when_sampling_is_off(self) -> None:
        self.leak("giants", later="sample=off")
        self.assertIn("sample=512K", self.pprof("-comments"))
