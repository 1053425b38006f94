#!/usr/bin/env python3
"""Times whole models in eager PyTorch, under Inductor and under backend="scalarjit". It needs a GPU.

tools/models/benchmark.py -o results.json

All compile at once, each from empty caches, and then take turns on the GPU. With --warm, new
processes then compile the models again from scalarjit's caches.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from models import MODELS, MORE_MODELS

COLUMNS = ("step_ms", "outside_ms", "peak_mb", "compile_s", "error")


def start(model: str, backend: str, arguments: argparse.Namespace, caches: str) -> subprocess.Popen[str]:
    folders = ("SCALARJIT_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
    options = [str(arguments.steps), *["--no-dropout"] * arguments.no_dropout]
    return subprocess.Popen(
        [sys.executable, Path(__file__).with_name("one_model.py"), model, backend, *options],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {name: f"{caches}/{model}/{name}" for name in folders},
    )


def next_report(worker: subprocess.Popen[str]) -> Any:
    """It is empty if the worker has failed."""
    return json.loads(next((line for line in worker.stdout or () if line.startswith("{")), "{}"))


def compile_again(arguments: argparse.Namespace, caches: str) -> None:
    workers = {model: start(model, "scalarjit", arguments, caches) for model in arguments.models}
    for model, worker in workers.items():
        report = next_report(worker)
        print(
            f"{model} with a warm cache: {report['compile_s']:.1f} s, {report['compiles']} kernels compiled"
        )
        worker.kill()


def print_table(results: dict[str, dict[str, Any]]) -> None:
    print(f"{'':21}" + "".join(f"{column:>12}" for column in COLUMNS))
    for model, rows in results.items():
        for backend, row in rows.items():
            cells = [f"{row[column]:12.5g}" if column in row else " " * 12 for column in COLUMNS]
            print(f"{model:11}{backend:10}" + "".join(cells))
    if both := [rows for rows in results.values() if {"scalarjit", "inductor"} <= rows.keys()]:
        ratios = (
            [own["scalarjit"][column] / own["inductor"][column] for own in both] for column in COLUMNS[:-1]
        )
        print(f"{'over Inductor':21}" + "".join(f"{statistics.geometric_mean(own):12.3f}" for own in ratios))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--models", nargs="+", choices=[*MODELS, *MORE_MODELS], default=[*MODELS])
    parser.add_argument(
        "--backends", nargs="+", choices=["scalarjit", "inductor"], default=["scalarjit", "inductor"]
    )
    parser.add_argument("--no-dropout", action="store_true", help="so that all results can be checked")
    parser.add_argument("--warm", action="store_true", help="also time a second process's compile")
    parser.add_argument("--steps", type=int, default=10, help="of which the median counts")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="a JSON file, which has each launch too"
    )
    arguments = parser.parse_args()
    results: dict[str, dict[str, Any]] = {model: {} for model in arguments.models}
    with tempfile.TemporaryDirectory() as caches:
        workers = [(m, start(m, b, arguments, caches)) for m in arguments.models for b in arguments.backends]
        for _, worker in workers:
            next_report(worker)
        for model, worker in workers:
            if worker.poll() is None:
                print(file=worker.stdin, flush=True)
                results[model] |= next_report(worker)
                worker.wait()  # Its exit would slow the next one's host.
            arguments.output.write_text(json.dumps(results))
        failures = [model for model, worker in workers if worker.wait() != 0]
        print_table(results)
        if arguments.warm:
            compile_again(arguments, caches)
    sys.exit(f"failed: {', '.join(failures)}" if failures else None)


if __name__ == "__main__":
    main()
