"""Draws SVG plots with gnuplot."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .programs import BenchError

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000", "#999999")
PANEL_HEIGHT = 300
LEVEL_LABELS_MAX = 8  # more would overlap, and are slanted

Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Panel:
    y_label: str
    series: Mapping[str, Points]
    x_label: str = ""
    categories: Sequence[str] = ()  # names for x = 0, 1, ...; without them the x axis is logarithmic
    logarithmic: bool = False
    bars: bool = False


def quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''").replace("\n", " ") + "'"


def axes(panel: Panel) -> list[str]:
    lines = [f"set xlabel {quoted(panel.x_label)}", f"set ylabel {quoted(panel.y_label)}", "unset logscale"]
    lines += ["set logscale y", "set yrange [*:*]"] if panel.logarithmic else ["set yrange [0:*]"]
    if not panel.categories:
        return [*lines, "set logscale x 2"]
    # gnuplot reads a tic's label as a format.
    tics = ", ".join(f"{quoted(name.replace('%', '%%'))} {x}" for x, name in enumerate(panel.categories))
    slant = " rotate by 35 right" if len(panel.categories) > LEVEL_LABELS_MAX else ""
    return [*lines, f"set xtics{slant} ({tics})", f"set xrange [-0.5:{len(panel.categories) - 0.5}]"]


def curves(panel: Panel) -> list[str]:
    width = 0.8 / len(panel.series)
    clauses, data = [], []
    for index, (name, points) in enumerate(panel.series.items()):
        if not points:
            continue
        shift = (index + 0.5) * width - 0.4
        style = (f"using ($1+{shift}):2:({width}) with boxes" if panel.bars
                 else f"with linespoints linewidth 2 pointtype {5 + 2 * (index % 4)} pointsize 0.6")
        clauses.append(f"'-' {style} linecolor rgb '{COLOURS[index % len(COLOURS)]}' title {quoted(name)}")
        data += [*(f"{x} {y}" for x, y in points), "e"]
    return ["plot " + ", ".join(clauses), *data]


def draw(path: Path, panels: Sequence[Panel]) -> None:
    """Stacks the panels, each of which has some points."""
    script = [
        f"set terminal svg size 860,{PANEL_HEIGHT * len(panels)} font 'sans-serif,13' noenhanced"
        " background 'white'",
        f"set output {quoted(path)}",
        "set key at screen 0.79, graph 1 left top Left reverse samplen 2",
        "set lmargin at screen 0.12; set rmargin at screen 0.78",
        "set grid ytics; set border 3; set tics nomirror; set style fill solid noborder",
        f"set multiplot layout {len(panels)},1",
    ]
    for panel in panels:
        script += axes(panel) + curves(panel)
    script.append("unset multiplot\n")
    drawn = subprocess.run(["gnuplot"], input="\n".join(script), capture_output=True, text=True, check=False)
    if drawn.returncode != 0:
        raise BenchError(f"gnuplot failed:\n{drawn.stderr}")
