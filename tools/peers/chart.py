#!/usr/bin/env python3
"""Draws the results of compare.py: a bar for each family's geometric mean, and a dot for each case.

tools/peers/chart.py results -o docs/peers.svg
"""

from __future__ import annotations

import argparse
import statistics
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from results import Row, by_family, entrants, ratios_of, read_rows

STYLES = {
    "scalarjit": ("scalarjit", "#1a7f37"),
    "torch.compile": ("torch.compile", "#e69f00"),
    "xla": ("XLA", "#56b4e9"),
    "torch": ("PyTorch", "#cc79a7"),
    "cupy": ("CuPy", "#999999"),
}


def draw(rows: list[Row]) -> Figure:
    peers = [peer for peer in STYLES if peer in entrants(rows)]
    families = by_family(rows)
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    axes = figure.subplots()
    width = 0.82 / len(peers)
    for group, members in enumerate(families.values()):
        for slot, peer in enumerate(peers):
            if ratios := ratios_of(peer, members):
                x = group + (slot - (len(peers) - 1) / 2) * width
                axes.bar(x, statistics.geometric_mean(ratios), width * 0.92, color=STYLES[peer][1])
                axes.plot([x] * len(ratios), ratios, ".", color="black", alpha=0.55, markersize=3)
    axes.axhline(1, color="black", linewidth=0.8, linestyle="--")
    axes.set_xticks(range(len(families)), [f"{name} ({len(members)})" for name, members in families.items()])
    axes.set_ylabel("speed as a fraction of memcpy")
    axes.set_title(f"{rows[0].device}: a bar is a geometric mean, a dot is one case", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    handles = [Patch(label=STYLES[peer][0], color=STYLES[peer][1]) for peer in peers]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(peers), frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("results", type=Path, help="the folder that compare.py wrote")
    parser.add_argument("-o", "--output", type=Path, required=True, help="an .svg or .png file")
    arguments = parser.parse_args()
    rows = read_rows(arguments.results)
    if not entrants(rows):
        parser.error(f"{arguments.results} has no results")
    # The same results give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "scalarjit", "svg.fonttype": "none"}):
        draw(rows).savefig(arguments.output, metadata={"Date": None})


if __name__ == "__main__":
    main()
