"""Tables, the figures in them, and the marked regions of the manual that hold them."""

import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path

from .latency import SLOW_OPERATION_NS
from .programs import BenchError

NOTHING = "–"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Short rows are padded."""
    cells = [[str(cell).replace("|", "\\|") for cell in row] + [""] * (len(header) - len(row))
             for row in (header, *rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def mebibytes(size: float) -> str:
    return f"{size / 2**20:,.0f} MiB"


def pause(nanoseconds: float) -> str:
    if nanoseconds < SLOW_OPERATION_NS:
        return f"< {SLOW_OPERATION_NS // 1000} µs"
    return f"{nanoseconds / 1e3:.0f} µs" if nanoseconds < 1e6 else f"{nanoseconds / 1e6:,.1f} ms"


def spread(seconds: Sequence[float]) -> float:
    """From the fastest run to the slowest, as a share of the median."""
    return (max(seconds) - min(seconds)) / statistics.median(seconds)


def timing(seconds: Sequence[float]) -> str:
    median = statistics.median(seconds)
    varies = f" ({spread(seconds):.0%})" if len(seconds) > 1 and median else ""
    return f"{median:.2f} s{varies}" if median >= 0.1 else f"{median * 1e3:.1f} ms{varies}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def write_region(page: Path, name: str, content: str) -> None:
    """Replaces what stands between a region's markers. A page without them gets the region at its end."""
    opening, closing = f"<!-- bench:{name} -->", f"<!-- /bench:{name} -->"
    text = page.read_text(encoding="utf-8") if page.exists() else ""
    if opening not in text and closing not in text:
        text += f"\n{opening}\n{closing}\n"
    before, _, rest = text.partition(opening)
    _, closed, after = rest.partition(closing)
    if not closed:
        raise BenchError(f"{page} needs {opening} and then {closing}")
    page.write_text(f"{before}{opening}\n{content}\n{closing}{after}", encoding="utf-8")
