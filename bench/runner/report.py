"""What a command found, and how it reaches the terminal and the manual."""

import os
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import markdown, plot


@dataclass(frozen=True)
class Section:
    name: str  # of its region in the page, and of its plot
    paragraphs: Sequence[str]
    page: str = "benchmarks.md"
    panels: Sequence[plot.Panel] = ()
    plot_title: str = ""
    details: Sequence[str] = ()  # for the terminal alone, so that the manual stays short


@dataclass(frozen=True)
class Report:
    sections: Sequence[Section]
    problems: Sequence[str] = ()


def proc_field(file: str, name: str) -> str:
    match = re.search(rf"^{name}\s*:\s*(.*)$", Path("/proc", file).read_text(), re.MULTILINE)
    return match[1] if match else ""


def memory_bytes(name: str) -> int:
    return int(proc_field("meminfo", name).split()[0]) * 1024


def cores_available() -> int:
    return len(os.sched_getaffinity(0))


def machine() -> str:
    processor = f"{proc_field('cpuinfo', 'model name')} {platform.machine()}".strip()
    cores = markdown.count(cores_available(), "core")
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return f"{processor}, {cores}, {memory_bytes('MemTotal') / 2**30:.0f} GiB, {system}"


def names_this_machine(manual: Path | None) -> bool:
    """The manual names its machine once, so only a table from another has to name its own."""
    page = manual and manual / "benchmarks.md"
    return bool(page and page.is_file() and f"are from {machine()}." in page.read_text())


def publish(section: Section, command: str, manual: Path | None, scratch: Path) -> None:
    """Prints a section. It and its plot go into the manual if one is given; else the plot goes to scratch."""
    place = "" if names_this_machine(manual) else f" on {machine()}"
    text = "\n\n".join([*section.paragraphs, f"Measured by `{command}`{place}."])
    print(*section.details, text, sep="\n\n", end="\n\n", flush=True)
    if manual:
        manual.mkdir(parents=True, exist_ok=True)
    if panels := [panel for panel in section.panels if any(panel.series.values())]:
        picture = (manual or scratch) / f"bench-{section.name}.svg"
        plot.draw(picture, panels)
        print(f"Plot: {picture}", end="\n\n")
        text += f"\n\n![{section.plot_title}]({picture.name})"
    if manual:
        markdown.write_region(manual / section.page, section.name, text)
