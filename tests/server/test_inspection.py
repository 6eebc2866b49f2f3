"""CONFIG, INFO, METRICS and GC."""

import http.client
import json
import subprocess

from client import OK
from fixture import ServerTest


class Inspection(ServerTest):
    def setUp(self) -> None:
        self.server = self.start("labels=on,tenure=2")
        self.client = self.connect(self.server)
        self.client.call("RPUSH", "queue", *range(500))

    def test_options_read_back(self) -> None:
        self.assertEqual(self.client.call("CONFIG", "GET", "tenure"), [b"tenure", b"2"])
        self.assertEqual(self.client.call("config", "set", "MINOR", "1.5 MiB", "max-pause", "2ms"), OK)
        reply = self.client.call("CONFIG", "GET", "Max-Pause", "m[h-j]n*", "minor")
        self.assertEqual(reply, [b"minor", b"1536K", b"max_pause", b"2ms"])
        everything = self.client.call("CONFIG", "GET", "*")
        assert isinstance(everything, list)
        self.assertEqual(everything[:4], [b"save", b"", b"appendonly", b"no"])
        words = [word for word in everything[4:] if isinstance(word, bytes)]
        self.assertEqual(self.client.call("CONFIG", "SET", *words), OK)
        self.assertEqual(self.client.call("CONFIG", "GET", "*"), everything)

    def test_a_value_stays_one_value(self) -> None:
        name = b'a",tenure=5,name="b\\\r\n\xff'
        self.assertEqual(self.client.call("CONFIG", "SET", "name", name), OK)
        self.assertEqual(
            self.client.call("CONFIG", "GET", "tenure", "name"), [b"tenure", b"2", b"name", name]
        )

    def test_a_refusal_names_its_cause_and_changes_nothing(self) -> None:
        for name, value, cause in [
            ("minor", "20", b"minor"),
            ("majr", "20%", b"did you mean major"),
            ("log=on,name", "x", b"a name holds"),
            ("name", "a\0b", b"NUL"),
            ("name", "x" * 5000, b"too long"),
        ]:
            self.assert_error(self.client.call("CONFIG", "SET", "tenure", 3, name, value), cause)
        self.assertEqual(self.client.call("CONFIG", "GET", "tenure"), [b"tenure", b"2"])

    def test_info_follows_the_collector(self) -> None:
        before = self.client.info()
        self.assertEqual(self.client.call("GC", "COLLECT"), OK)
        after = self.client.info()
        self.assertGreater(after["gc_majors"], before["gc_majors"])
        self.assertGreater(after["gc_objects"], 1000)
        self.assertGreater(after["used_memory_rss"], after["gc_bytes"])

    def fetch(self, method: str, path: str, body: str | None = None) -> tuple[int, str]:
        connection = http.client.HTTPConnection("127.0.0.1", self.server.port, timeout=60)
        self.addCleanup(connection.close)
        connection.request(method, path, body)
        response = connection.getresponse()
        return response.status, response.read().decode()

    def test_metrics_pass_promtool(self) -> None:
        status, fetched = self.fetch("GET", "/metrics")
        self.assertEqual(status, 200)
        for text in [fetched, self.client.text("METRICS")]:
            self.assertIn("_bucket{", text)
            run = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
            self.assertEqual(run.returncode, 0, run.stderr)

    def test_other_http_requests_do_nothing(self) -> None:
        self.assertEqual(self.fetch("GET", "/")[0], 404)
        self.assertEqual(self.fetch("POST", "/metrics", "FLUSHALL\r\n")[0], 404)
        self.assertEqual(self.client.call("DBSIZE"), 1)

    def test_census_why_and_snapshots(self) -> None:
        self.assertRegex(self.client.text("GC", "CENSUS"), r"\b500\b.*\bitem\b|\bitem\b.*\b500\b")
        self.assertRegex(self.client.text("GC", "WHY", "queue"), r"(?s)keys.*directory.*segment.*entry.*list")
        self.assertIn("item", json.loads(self.client.text("GC", "SNAPSHOT", "chrome"))["strings"])
        self.assertIn("digraph", self.client.text("GC", "SNAPSHOT", "DOT"))
        self.assert_error(self.client.call("GC", "WHY", "absent"), b"no such key")
        for words in [["WHY"], ["SNAPSHOT"], ["SNAPSHOT", "heap.json"], ["CENSUS", "now"], ["NOPE"]]:
            self.assert_error(self.client.call("GC", *words), b"GC takes")
