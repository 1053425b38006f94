#!/usr/bin/env python3
"""Times the same cases in scalarjit, PyTorch, torch.compile, CuPy and XLA, one after another on one card.

With --backend host they run on the CPU, beside NumPy, numexpr, PyTorch and torch.compile.
Other options, such as --cases, --only, --random and --scale, pick cases as in `scalarjit bench`.

    tools/peers/compare.py --out results --only permute

Each peer runs in a process of its own, and needs its package: torch, cupy or jax. Every ratio is against the
memcpy that `bench` timed. Results are checked against PyTorch: exactly for copies and integers, and otherwise
to half precision. XLA is timed by the host's clock over 40 calls, and only where slices of dense arrays
express the case. A peer's failure is recorded and the run goes on. The folder gets a .jsonl file for each
peer, and ratios.tsv. chart.py draws them, and needs matplotlib.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from results import PEERS, USUAL_PEERS, read_lines, read_rows, summary, table

HERE = Path(__file__).resolve().parent
SMALL_SIZES = ["64KB", "256KB", "1MB", "4MB", "16MB"]
WORKER_ENVIRONMENT = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TORCHINDUCTOR_COMPILE_THREADS": "1"}


def run_peer(peer: str, cases: list[dict[str, Any]], device: str, mode: str, results: Path) -> None:
    """Starts a worker, and another after each that dies, until every case has its line."""
    command = [sys.executable, str(HERE / "worker.py"), peer, device, mode, str(results)]
    fruitless = 0
    while (done := len(read_lines(results))) < len(cases) and fruitless < 3:
        worker = subprocess.run(
            command,
            input=json.dumps(cases[done:]),
            text=True,
            env=os.environ | WORKER_ENVIRONMENT,
            check=False,
        )
        fruitless = fruitless + 1 if len(read_lines(results)) == done else 0
        if fruitless:
            error = f"the worker ended with status {worker.returncode}"
            with results.open("a") as file:
                print(json.dumps({"name": cases[done]["name"], "correct": False, "error": error}), file=file)


def fill_compile_cache(cases: list[dict[str, Any]], device: str, workers: int) -> None:
    """torch.compile keeps its kernels on disk, so many processes can compile for the one that is timed."""
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(workers) as pool:
        for k in range(workers):
            pool.submit(
                run_peer, "torch.compile", cases[k::workers], device, "compile", Path(scratch, str(k))
            )


def load_cases(scalarjit: Path, selection: list[str]) -> list[dict[str, Any]]:
    listing = subprocess.run([scalarjit, "cases", *selection], stdout=subprocess.PIPE, check=False)
    if listing.returncode != 0:
        sys.exit(listing.returncode)
    cases: list[dict[str, Any]] = json.loads(listing.stdout)
    return cases


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--out", type=Path, required=True, help="the folder for the results")
    parser.add_argument("--scalarjit", type=Path, default=HERE.parents[1] / "build/bin/scalarjit")
    parser.add_argument("--peer", action="append", choices=PEERS, help="only this peer; may be repeated")
    parser.add_argument("--small", action="store_true", help="64 KB to 16 MB in CUDA graphs, against PyTorch")
    parser.add_argument("--graph", action="store_true", help="replay the cases in CUDA graphs")
    parser.add_argument("--backend", choices=USUAL_PEERS, default="cuda", help="the GPU or the CPU")
    parser.add_argument("--workers", type=int, default=min(12, os.cpu_count() or 1), help="for torch.compile")
    arguments, selection = parser.parse_known_args()
    arguments.scalarjit = arguments.scalarjit.resolve()  # Or ./name would be sought on the PATH.
    if not arguments.scalarjit.is_file():
        parser.error(f"there is no {arguments.scalarjit}; build it, or give --scalarjit")
    if arguments.small and arguments.peer:
        parser.error("--small always compares with torch")
    return arguments, selection


def main() -> None:
    arguments, selection = parse_arguments()
    device = "cuda" if arguments.backend == "cuda" else "cpu"
    if arguments.small:
        cases = [
            {**case, "name": f"{case['name']}@{size}", "family": size}
            for size in SMALL_SIZES
            for case in load_cases(arguments.scalarjit, [*selection, "--scale", size])
        ]
    else:
        cases = load_cases(arguments.scalarjit, selection)
    if len({case["name"] for case in cases}) < len(cases):
        sys.exit("two cases have the same name")

    folder: Path = arguments.out
    folder.mkdir(parents=True, exist_ok=True)
    for peer in PEERS:
        (folder / f"{peer}.jsonl").unlink(missing_ok=True)
    mode = "graph" if (arguments.small or arguments.graph) and device == "cuda" else "stream"
    bench = [arguments.scalarjit, "bench", "--cases", "/dev/stdin", "--json", "--backend", arguments.backend]
    with (folder / "scalarjit.jsonl").open("w") as ours:
        flags = ["--graph"] if mode == "graph" else []
        subprocess.run([*bench, *flags], input=json.dumps(cases), text=True, stdout=ours, check=False)
    if not read_rows(folder):
        sys.exit("scalarjit bench gave no results")

    for peer in ["torch"] if arguments.small else arguments.peer or USUAL_PEERS[arguments.backend]:
        start = time.monotonic()
        if peer == "torch.compile" and arguments.workers > 1:
            fill_compile_cache(cases, device, arguments.workers)
        run_peer(peer, cases, device, mode, folder / f"{peer}.jsonl")
        lines = read_lines(folder / f"{peer}.jsonl")
        for line in lines:
            if not line["correct"]:
                print(f"{peer}: {line['name']}: {line.get('error', 'wrong result')}", file=sys.stderr)
        print(f"{peer}: {len(lines)} cases in {time.monotonic() - start:.0f} s", file=sys.stderr)
        (folder / "ratios.tsv").write_text(table(read_rows(folder)))
    print(summary(read_rows(folder), tolerance=0 if arguments.small else 0.03))


if __name__ == "__main__":
    main()
