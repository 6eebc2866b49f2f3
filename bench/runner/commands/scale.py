"""Time for each operation and memory for each object, at a tenth of full size and at ten times."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from .. import arguments, markdown
from ..programs import Failure, Programs
from ..report import Report, Section, memory_bytes
from ..trials import PEER_TITLES, PEERS, WORKLOADS, Trial, find, is_built, problems, run_interleaved

SMALL, LARGE = 0.1, 10
USABLE_SHARE_OF_MEMORY = 0.9


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_names(parser, "--workloads", WORKLOADS)
    arguments.add_names(parser, "--peers", PEERS, ("gengc", "jemalloc"))
    arguments.add_size(parser, runs=1)
    parser.add_argument("--small-runs", type=arguments.run_count, default=5, metavar="N",
                        help="runs at a tenth; --runs is for ten times (default: 5)")


def refuse_if_too_large(large: Trial, small: Trial | None) -> None:
    needed = small.rss * large.scale / small.scale if small else 0
    if needed > USABLE_SHARE_OF_MEMORY * memory_bytes("MemAvailable"):
        large.failure = Failure(f"not run, as it may need {markdown.mebibytes(needed)}")


def cells(pair: Sequence[Trial]) -> list[str]:
    if failures := [str(trial.failure) for trial in pair if trial.failure]:
        return failures[:1]
    times = [trial.seconds * 1e9 / trial.median("operations") for trial in pair]
    sizes = [trial.rss / trial.median("live_objects") for trial in pair]
    return [cell for (small, large), unit in ((times, "ns"), (sizes, "B"))
            for cell in (f"{small:,.0f} → {large:,.0f} {unit}", f"{large / small:.2f}")]


def run(programs: Programs, options: Namespace) -> Report:
    cases = [(workload, peer) for workload in options.workloads for peer in options.peers
             if is_built(workload, peer)]
    small = [Trial(*case, SMALL * options.scale, options.small_runs) for case in cases]
    large = [Trial(*case, LARGE * options.scale, options.runs) for case in cases]
    run_interleaved(programs, small)
    for trial in large:
        refuse_if_too_large(trial, find(small, trial.workload, trial.peer))
    run_interleaved(programs, large)

    table = markdown.table(
        ["Workload", "Peer", "Time for an operation", "Growth", "Peak RSS for a live object", "Growth"],
        [[f"`{pair[0].workload}`", PEER_TITLES[pair[0].peer], *cells(pair)] for pair in zip(small, large)])
    method = (f"From scale {small[0].scale:g} (the median of {markdown.count(options.small_runs, 'run')}) "
              f"to scale {large[0].scale:g} ({markdown.count(options.runs, 'run')}).")
    return Report([Section("scale", [table, method])], problems(small + large))
