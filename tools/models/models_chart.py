#!/usr/bin/env python3
"""Draws the results of benchmark.py.

tools/models/models_chart.py results.json -o docs/models.svg
"""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

STYLES = {
    "scalarjit": ("scalarjit", "#1a7f37"),
    "inductor": ("Inductor", "#e69f00"),
    "eager": ("eager", "#cc79a7"),
}
PANELS = {"outside_ms": "GPU time outside products, convolutions and attention", "step_ms": "A whole step"}


def draw(results: dict[str, dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    for axes, (column, title) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
        for slot, (backend, (label, color)) in enumerate(STYLES.items()):
            places = [group + (slot - 1) * 0.27 for group in range(len(results))]
            axes.bar(
                places, [rows[backend][column] for rows in results.values()], 0.25, color=color, label=label
            )
        axes.set_xticks(range(len(results)), [*results], fontsize=9)
        axes.set_ylabel("ms")
        axes.set_title(title, fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(next(iter(results.values()))["scalarjit"]["device"], fontsize=10)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=len(STYLES), frameon=False
    )
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("results", type=Path, help="the file that benchmark.py wrote")
    parser.add_argument("-o", "--output", type=Path, required=True, help="an .svg or .png file")
    arguments = parser.parse_args()
    # The same results give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "scalarjit", "svg.fonttype": "none"}):
        draw(json.loads(arguments.results.read_text())).savefig(arguments.output, metadata={"Date": None})


if __name__ == "__main__":
    main()
