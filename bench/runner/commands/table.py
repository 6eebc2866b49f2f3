"""Time and peak RSS of every workload on every peer, and gengc's ratios to the others."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from .. import arguments, markdown
from ..plot import Panel
from ..programs import Programs
from ..report import Report, Section
from ..trials import (BUILDS, BUILDS_LEGEND, PEER_TITLES, PEERS, WORKLOADS, Trial, find, is_built, problems,
                      run_interleaved, spreads)

# Each ratio's heading, peer and figure.
RATIOS = (
    ("Time over jemalloc's", "jemalloc", "seconds"),
    ("Over mimalloc's", "mimalloc", "seconds"),
    ("Over Boehm's", "boehm", "seconds"),
    ("Peak RSS over jemalloc's", "jemalloc", "peak_rss_bytes"),
    ("Over Boehm's", "boehm", "peak_rss_bytes"),
)


def runs_by_peer(text: str) -> dict[str, int]:
    pairs = [word.partition("=") for word in arguments.words(re.sub(r"\s*=\s*", "=", text))]
    return {arguments.names_among(PEERS)(peer)[0]: arguments.run_count(runs) for peer, _, runs in pairs}


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_names(parser, "--workloads", WORKLOADS)
    arguments.add_names(parser, "--peers", PEERS)
    arguments.add_size(parser, runs=5)
    parser.add_argument("--runs-of", type=runs_by_peer, default={}, metavar="PEER=N,...",
                        help="other numbers of runs for some peers, such as boehm-incremental=1")


def ratio_cell(trials: Sequence[Trial], workload: str, peer: str, figure: str) -> str:
    other = find(trials, workload, peer)
    builds = [find(trials, workload, build) for build in BUILDS]
    if not other or not any(builds):
        return markdown.NOTHING
    return " / ".join(f"{own.median(figure) / other.median(figure):.2f}" if own else markdown.NOTHING
                      for own in builds)


def ratio_row(trials: Sequence[Trial], workload: str) -> list[str]:
    return [f"`{workload}`", *(ratio_cell(trials, workload, peer, figure) for _, peer, figure in RATIOS)]


def figures_cell(trial: Trial) -> str:
    if trial.failure:
        return "failed"
    if not is_built(trial.workload, trial.peer):
        return markdown.NOTHING
    cpu = f", {trial.median('cpu_seconds'):.2f} s of CPU" if trial.peer == "gengc-background" else ""
    return f"{markdown.timing(trial.values('seconds'))}{cpu}, {markdown.mebibytes(trial.rss)}"


def method(options: Namespace, trials: Sequence[Trial]) -> str:
    text = f"Medians of {markdown.count(options.runs, 'interleaved run')}"
    if exceptions := [f"{PEER_TITLES[peer]}: {runs}" for peer, runs in options.runs_of.items()]:
        text += f" ({'; '.join(exceptions)})"
    text += f". {spreads(trials)}"
    if "gengc-background" in options.peers:
        text += " With `background=on`, the CPU time is that of both threads."
    if "boehm-sized" in options.peers:
        text += " Sized, Boehm's collector starts with a heap of gengc's peak RSS."
    return text


def panel(trials: Sequence[Trial], options: Namespace, label: str, figure: str, unit: float) -> Panel:
    series = {PEER_TITLES[peer]: [(x, trial.median(figure) / unit)
                                  for x, workload in enumerate(options.workloads)
                                  if (trial := find(trials, workload, peer))]
              for peer in options.peers}
    return Panel(label, series, categories=options.workloads, bars=True)


def run(programs: Programs, options: Namespace) -> Report:
    trials = [Trial(workload, peer, options.scale, options.runs_of.get(peer, options.runs))
              for workload in options.workloads for peer in options.peers]
    run_interleaved(programs, trials)

    ratios = markdown.table(["Workload", *(heading for heading, _, _ in RATIOS)],
                            [ratio_row(trials, workload) for workload in options.workloads])
    figures = markdown.table(
        ["Workload", *(PEER_TITLES[peer] for peer in options.peers)],
        [[f"`{workload}`", *(figures_cell(trial) for trial in trials if trial.workload == workload)]
         for workload in options.workloads])
    failures = [f"`{trial.workload}` on {PEER_TITLES[trial.peer]} {trial.failure}."
                for trial in trials if trial.failure]
    panels = [panel(trials, options, "Time (s)", "seconds", 1),
              panel(trials, options, "Peak RSS (MiB)", "peak_rss_bytes", 2**20)]
    legend = f"{BUILDS_LEGEND} Below 1, gengc is faster or smaller."
    section = Section("table", [legend, ratios, method(options, trials), *failures], details=[figures], panels=panels,
                      plot_title="Time and peak RSS of each workload on each peer")
    return Report([section], problems(trials))
