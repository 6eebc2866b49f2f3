"""Reads each format back with something other than the library."""

import json
import os
import re
import subprocess
import unittest
from pathlib import Path
from xml.etree import ElementTree

SAMPLE = Path(os.environ["PROGRAMS"]) / "inspect-sample"
AWKWARD = b'a"] -> {b} \\N &lt; <i> ' + "é😀".encode() + b"\n\r\x1b\xff\xed\xa0\x80\\"
PRINTABLE = 'a"] -> {b} \\N &lt; <i> é😀'
INVALID = "\\xff\\xed\\xa0\\x80\\"
SVG = "{http://www.w3.org/2000/svg}"


def run(*command: str | bytes | Path, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin.encode(), capture_output=True)
    assert done.returncode == 0 and not done.stderr, done
    return done.stdout.decode()


class Chrome(unittest.TestCase):
    def setUp(self) -> None:
        snapshot = json.loads(run(SAMPLE, "chrome", AWKWARD))
        header, strings = snapshot["snapshot"], snapshot["strings"]
        meta = header["meta"]

        def records(kind: str) -> list[dict[str, int]]:
            fields, flat = meta[f"{kind}_fields"], snapshot[f"{kind}s"]
            self.assertEqual(len(flat), header[f"{kind}_count"] * len(fields))
            return [dict(zip(fields, flat[at:])) for at in range(0, len(flat), len(fields))]

        nodes, edges = records("node"), records("edge")
        self.assertEqual(len({node["id"] for node in nodes}), len(nodes))
        self.sizes = {strings[node["name"]]: node["self_size"] for node in nodes}
        self.edges = set()
        sources = [node for node in nodes for _ in range(node["edge_count"])]
        for source, edge in zip(sources, edges, strict=True):
            target, remainder = divmod(edge["to_node"], len(meta["node_fields"]))
            self.assertEqual(remainder, 0)
            kind = meta["edge_types"][0][edge["type"]]
            how = strings[edge["name_or_index"]] if kind == "property" else kind
            self.edges.add((strings[source["name"]], how, strings[nodes[target]["name"]]))

    def test_it_has_the_live_graph(self) -> None:
        self.assertEqual(self.sizes["texture"], 1000032)
        self.assertNotIn("dead", self.sizes)
        self.assertEqual(
            {edge for edge in self.edges if edge[0] not in ("", "(root)", "(handles)")},
            {
                ("(scopes)", "depth 1", "local"),
                ("(waiting finalizers)", "element", "finalizable"),
                ("cache", "element", "key"),
                ("cache", "element", "texture"),
                ("key", "element", "cache"),
                ("key", "ephemeron", "value"),
                ("record", "inside", "key"),
                ("record", "rows", "row"),
                ("row", "element", "cache"),
                ("ephemeron table", "weak", "key"),
                ("ephemeron table", "weak", "value"),
                ("weak map", "weak", "key"),
                ("weak set", "weak", "cache"),
            },
        )

    def test_labels_stay_text(self) -> None:
        text = PRINTABLE + "\n\r\x1b" + INVALID
        self.assertIn(("(root)", "element", text), self.edges)
        self.assertIn(("(handles)", text, "held"), self.edges)


class Dot(unittest.TestCase):
    def drawn(self, label: bytes) -> ElementTree.Element:
        return ElementTree.fromstring(run("dot", "-Tsvg", stdin=run(SAMPLE, "dot", label)))

    def test_it_has_the_live_graph(self) -> None:
        graph = json.loads(run("dot", "-Tjson0", stdin=run(SAMPLE, "dot", "plain")))
        names = [node["label"].split("\\n")[0] for node in graph["objects"]]
        edges = {(names[edge["tail"]], edge.get("style"), names[edge["head"]]) for edge in graph["edges"]}
        self.assertEqual(len(names), 20)
        self.assertLessEqual(
            {("(root)", None, "cache"), ("key", None, "value"), ("weak map", "dashed", "key")}, edges
        )

    def test_labels_stay_text(self) -> None:
        texts = [text.text for text in self.drawn(AWKWARD).iter(SVG + "text")]
        self.assertEqual(texts.count(PRINTABLE + "\\x0a\\x0d\\x1b" + INVALID), 2)

    def test_a_long_label_is_cut_between_characters(self) -> None:
        texts = [text.text for text in self.drawn("é".encode() * 20000).iter(SVG + "text")]
        self.assertEqual(texts.count("é" * 127 + "..."), 2)


class Metrics(unittest.TestCase):
    def setUp(self) -> None:
        self.text = run(SAMPLE, "metrics", AWKWARD)
        lines = [line.rsplit(" ", 1) for line in self.text.splitlines() if not line.startswith("#")]
        self.series = {name: float(value) for name, value in lines}
        self.assertEqual(len(self.series), len(lines))

    def test_promtool_accepts_them(self) -> None:
        run("promtool", "check", "metrics", stdin=self.text)

    def test_the_alerting_rules_use_only_these(self) -> None:
        rules = Path(__file__).resolve().parents[2] / "src/packaging/alerts.yml"
        run("promtool", "check", "rules", rules)
        used = set(re.findall(r"gengc_\w+", rules.read_text()))
        self.assertLessEqual(used, {name.partition("{")[0] for name in self.series})

    def test_every_heap_has_its_own_series(self) -> None:
        found = re.findall(r'^gengc_objects\{heap=(".*"),id="\d+"\}', self.text, re.MULTILINE)
        text = PRINTABLE + "\n\\x0d\\x1b" + INVALID
        self.assertEqual([json.loads(name) for name in found], ["", text, text, ""])

    def test_the_histogram_adds_up(self) -> None:
        labels = '{heap="",id="1"'
        buckets = [
            (float(name.split('"')[-2]), count)
            for name, count in self.series.items()
            if name.startswith("gengc_pause_seconds_bucket" + labels)
        ]
        only_pause = self.series[f"gengc_pause_max_seconds{labels}}}"]
        self.assertGreater(only_pause, 0)
        self.assertEqual(self.series[f"gengc_pause_seconds_sum{labels}}}"], only_pause)
        self.assertEqual(self.series[f"gengc_pause_seconds_count{labels}}}"], 1)
        self.assertEqual(buckets, [(bound, int(only_pause <= bound)) for bound, _ in sorted(buckets)])
        self.assertEqual(buckets[-1][0], float("inf"))


class Sites(unittest.TestCase):
    def test_an_exported_function_is_named(self) -> None:
        self.assertRegex(run(SAMPLE, "census", "plain"), r" 64 +0  exported_site\+0x\w+\n")

    def test_addr2line_finds_the_line_of_any_other(self) -> None:
        (offset,) = re.findall(r" 128 +0  inspect-sample\+(0x\w+)\n", run(SAMPLE, "census", "plain"))
        path, line = run("addr2line", "-e", SAMPLE, offset).split()[0].split(":")
        self.assertIn("the private site", Path(path).read_text().splitlines()[int(line) - 1])
