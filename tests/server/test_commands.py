"""The measuring commands at small sizes, boehm-kv, and the example in docs/server.md."""

import os
import re
import subprocess

from fixture import BUILD, REPOSITORY, ServerTest
from model import EVERY_COMMAND, Load
from servers import kv_server, program_in


class Commands(ServerTest):
    def run_command(self, path: str, *arguments: str, options: str = "") -> str:
        environment = os.environ | {"GENGC_OPTIONS": options, "PYTHONDONTWRITEBYTECODE": "1"}
        command = [str(REPOSITORY / path), "--build", str(BUILD), *arguments]
        run = subprocess.run(command, env=environment, capture_output=True, text=True)
        self.assertEqual(run.returncode, 0, run.stdout + run.stderr)
        return run.stdout

    def test_boehm_kv_follows_the_model(self) -> None:
        client = self.connect(self.enterContext(kv_server(program_in(BUILD, "boehm-kv"))))
        self.assert_follows_model(client, Load(3_000, 0, 400, EVERY_COMMAND), 20_000)
        self.assertGreater(client.info()["gc_majors"], 2)

    def test_compare(self) -> None:
        table = self.run_command("bench/server/tools/compare.py", "--keys", "10,000", "--runs", "1")
        for name in ["gengc-kv", "boehm-kv", "redis-server"]:
            self.assertEqual(len(re.findall(rf"\| {name} \|( [\d.]+ \|){{5}}\n", table)), 3, table)

    def test_steady(self) -> None:
        arguments = ["--requests", "240000", "--keys", "2000"]
        report = self.run_command("bench/server/tools/steady.py", *arguments, options="major=256K")
        self.assertIn("levelled off", report)

    def test_demo(self) -> None:
        report = self.run_command("bench/demo", "--prebuilt", "--requests", "10000")
        self.assertRegex(report, r"(?m)^ *minors +[1-9]")

    def test_the_documented_session(self) -> None:
        server = self.start("labels=on")
        text = (REPOSITORY / "docs/server.md").read_text()
        examples = re.findall(r"(?m)^\$ redis-cli -p 6380 (.*)\n((?:[^$`].*\n)*)", text)
        self.assertGreater(len(examples), 3)
        for words, shown in examples:
            printed = subprocess.check_output(server.tool("redis-cli", *words.split()), text=True)
            self.assertEqual(printed, shown, words)
