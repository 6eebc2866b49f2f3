"""A few seconds of the soak, and proof that it can fail."""

import contextlib
import io
import subprocess
import sys

import soak
from fixture import BUILD, ServerTest


class Soak(ServerTest):
    def test_a_short_run_gets_no_wrong_reply(self) -> None:
        command = [
            sys.executable,
            "-B",
            soak.__file__,
            "--build",
            str(BUILD),
            "--seconds",
            "4",
            "--ignore-drift",
        ]
        run = subprocess.run(command, capture_output=True, text=True)
        self.assertEqual(run.returncode, 0, run.stderr)
        self.assertIn("No wrong reply", run.stdout)

    def test_a_wrong_reply_is_noticed(self) -> None:
        server = self.start()
        self.connect(server).call("SET", "unknown to the model", 1)
        with self.assertRaises(soak.SoakFailure), contextlib.redirect_stdout(io.StringIO()):
            soak.soak(server, seconds=0.1, seed=1, rate=1000)

    def test_drift_is_told_from_noise(self) -> None:
        noisy = [soak.Interval(rss, rss) for rss in [10, 50, 48, 52, 90, 50, 49, 51, 90, 50]]
        self.assertEqual(soak.drifts(noisy), [])
        self.assertRegex(soak.drifts([soak.Interval(50 + 4 * i, 20) for i in range(10)])[0], "rss")
        self.assertRegex(soak.drifts([soak.Interval(50, 20 + 8 * i) for i in range(10)])[0], "pause")
