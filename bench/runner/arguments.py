"""The options that several commands share."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Sequence

SCALE_MAX = 100
THREADS_MAX = 256


def words(text: str) -> list[str]:
    return re.findall(r"[^\s,;]+", text)


def names_among(known: Sequence[str]) -> Callable[[str], list[str]]:
    """Parses a list of names, and returns them in the order of known."""

    def plain(name: str) -> str:
        return name.lower().replace("_", "-")

    def parse(text: str) -> list[str]:
        given = {plain(word) for word in words(text)}
        if not given or given - set(map(plain, known)):
            raise ArgumentTypeError(f"'{text}' is not a list of names among {', '.join(known)}")
        return [name for name in known if plain(name) in given]

    return parse


def scale(text: str) -> float:
    if not 0 < float(text) <= SCALE_MAX:
        raise ArgumentTypeError(f"a scale is above 0 and at most {SCALE_MAX}, not {text}")
    return float(text)


def run_count(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError(f"at least one run is needed, not {text}")
    return int(text)


def thread_count(text: str) -> int:
    if not 1 <= int(text) <= THREADS_MAX:
        raise ArgumentTypeError(f"there are 1 to {THREADS_MAX} threads, not {text}")
    return int(text)


def add_names(parser: ArgumentParser, option: str, known: Sequence[str], default: Sequence[str] = ()) -> None:
    parser.add_argument(option, type=names_among(known), default=list(default or known), metavar="A,B",
                        help=f"among {', '.join(known)} (default: {', '.join(default) or 'all'})")


def add_threads(parser: ArgumentParser, workloads: Sequence[str]) -> None:
    parser.add_argument("--threads", type=thread_count, default=2, metavar="N",
                        help=f"for {', '.join(workloads)} (default: 2)")


def add_size(parser: ArgumentParser, runs: int) -> None:
    parser.add_argument("--runs", type=run_count, default=runs, metavar="N", help=f"default: {runs}")
    parser.add_argument("--scale", type=scale, default=1.0, metavar="X",
                        help="multiplies the data and the operations (default: 1)")
