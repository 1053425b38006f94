"""A results folder: PEER.jsonl has a line for each case, and scalarjit.jsonl also has memcpy's times."""

from __future__ import annotations

import json
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PEERS = ["torch", "torch.compile", "cupy", "xla", "numpy", "numexpr"]
USUAL_PEERS = {
    "cuda": ["torch", "torch.compile", "cupy", "xla"],
    "host": ["numpy", "numexpr", "torch", "torch.compile"],
}


@dataclass
class Row:
    name: str
    family: str
    device: str
    # Fractions of memcpy, for those that gave the right result.
    ratios: dict[str, float]


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def read_rows(folder: Path) -> list[Row]:
    ours = {line["name"]: line for line in read_lines(folder / "scalarjit.jsonl")}
    rows = {name: Row(name, line["family"], line["device"], {}) for name, line in ours.items()}
    for peer in ["scalarjit", *PEERS]:
        for line in read_lines(folder / f"{peer}.jsonl"):
            memcpy_seconds = ours.get(line["name"], {}).get("memcpy_seconds")
            if line["correct"] and memcpy_seconds:
                rows[line["name"]].ratios[peer] = memcpy_seconds / line["seconds"]
    return list(rows.values())


def entrants(rows: list[Row]) -> list[str]:
    return [peer for peer in ["scalarjit", *PEERS] if any(peer in row.ratios for row in rows)]


def ratios_of(peer: str, rows: list[Row]) -> list[float]:
    return [row.ratios[peer] for row in rows if peer in row.ratios]


def by_family(rows: list[Row]) -> dict[str, list[Row]]:
    families: dict[str, list[Row]] = {}
    for row in rows:
        families.setdefault(row.family, []).append(row)
    return families


def table(rows: list[Row]) -> str:
    """Tab-separated, with an empty cell where a peer failed or could not express the case."""
    peers = entrants(rows)
    lines = [["case", "family", *peers]]
    for row in rows:
        lines.append(
            [row.name, row.family, *(f"{row.ratios[p]:.3f}" if p in row.ratios else "" for p in peers)]
        )
    return "".join("\t".join(line) + "\n" for line in lines)


def summary(rows: list[Row], tolerance: float) -> str:
    """Each family's figures, and the cases in which a peer leads by more than `tolerance`."""
    lines = [f"Fractions of memcpy on {rows[0].device}: geometric mean / worst (cases run correctly)"]
    for family, members in {**by_family(rows), "all": rows}.items():
        cells = []
        for peer in entrants(members):
            ratios = ratios_of(peer, members)
            cells.append(
                f"{peer} {statistics.geometric_mean(ratios):.3f} / {min(ratios):.3f} ({len(ratios)})"
            )
        lines.append(f"{family:10} {'   '.join(cells)}")
    for peer in entrants(rows)[1:]:
        both = [row for row in rows if {"scalarjit", peer} <= row.ratios.keys()]
        if leads := [(row.ratios["scalarjit"] / row.ratios[peer], row.name) for row in both]:
            mean, (least, name) = statistics.geometric_mean(lead for lead, _ in leads), min(leads)
            lines.append(
                f"{mean:.2f} times {peer}'s speed on {len(both)} cases, and {least:.2f} at worst ({name})"
            )
    behind = []
    for row in rows:
        ours = row.ratios.get("scalarjit", 0.0)
        best, peer = max(((ratio, peer) for peer, ratio in row.ratios.items()), default=(0.0, ""))
        if ours < best * (1 - tolerance):
            behind.append(f"  {row.name}: {ours:.3f} against {peer}'s {best:.3f}")
    return "\n".join([*lines, f"{len(behind)} case(s) more than {tolerance:.0%} behind a peer", *behind])
