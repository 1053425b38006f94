#!/usr/bin/env python3
"""Times sixteen jobs through `sj.Function`, on default settings, beside their peers on one card.

    PYTHONPATH=build/python tools/peers/jobs.py --only depthwise

A time is the sum of a call's kernels, from PyTorch's profiler. Every result is checked first.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import torch
from job_list import JOBS, Job, Run
from problem import BATCHES, LAUNCHES_IN_BATCH, cpu_seconds


def launcher(entrant: str, job: Job) -> Run:
    if entrant == "scalarjit":
        return partial(job.call, job.function())
    if entrant == "cupy":
        import cupy

        kernel = cupy.ElementwiseKernel(job.inputs, job.outputs, job.text)
        return partial(
            job.call, lambda *tensors, **size: torch.from_dlpack(kernel(*map(cupy.asarray, tensors), **size))
        )
    torch.compiler.reset()
    function = job.eager if entrant == "torch" else torch.compile(job.eager, dynamic=False, fullgraph=True)
    return partial(function, *job.arguments)


def agrees(found: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(expected, tuple):
        return all(agrees(*pair, tolerance) for pair in zip(found, expected, strict=True))
    error = (found.reshape(expected.shape).double() - expected.double()).abs().max()
    return bool(error <= tolerance * expected.abs().max().double())


def kernel_seconds(launch: Run) -> float:
    calls = BATCHES * LAUNCHES_IN_BATCH
    torch.cuda.synchronize()
    with torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CUDA], acc_events=True
    ) as profile:
        for _ in range(calls):
            launch()
        torch.cuda.synchronize()
    return float(sum(event.self_device_time_total for event in profile.key_averages())) / 1e6 / calls


def measure(name: str, arguments: argparse.Namespace) -> dict[str, float | str]:
    """Each entrant's seconds, or why it has none."""
    make, usual, odd = JOBS[name]
    count, *others = odd if arguments.odd else usual
    job = make(max(count // arguments.shrink, 3), *others)
    expected = job.exact() if job.exact else job.eager(*job.arguments)
    peers = [peer for peer in job.peers if arguments.backend == "cuda" or peer != "cupy"]
    outcomes: dict[str, float | str] = {}
    for entrant in ["scalarjit", *([] if arguments.no_peers else peers)]:
        try:
            launch = launcher(entrant, job)
            if not agrees(launch(), expected, job.tolerance):
                outcomes[entrant] = "gives a wrong result"
            elif arguments.backend == "host":
                outcomes[entrant] = cpu_seconds(launch, lambda: None)
            elif not arguments.only_compile:
                outcomes[entrant] = kernel_seconds(launch)
        except Exception as error:  # Whatever an entrant raises is its result for the job.
            outcomes[entrant] = f"cannot run it: {str(error).strip().splitlines()[0][:120]}"
    return outcomes


def fill_compile_caches(names: list[str], arguments: argparse.Namespace) -> None:
    """Every entrant keeps its kernels on disk, so many processes can compile for the one that is timed."""

    def compile_job(name: str) -> None:
        command = [sys.executable, __file__, "--only-compile", name, f"--shrink={arguments.shrink}"]
        environment = os.environ | {"TORCHINDUCTOR_COMPILE_THREADS": "1"}
        subprocess.run(command + ["--odd"] * arguments.odd, env=environment, check=False)

    with ThreadPoolExecutor(arguments.workers) as pool:
        list(pool.map(compile_job, names))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", action="append", help="the jobs whose names have this; may be repeated")
    parser.add_argument("--odd", action="store_true", help="a second set of sizes, which are not round")
    parser.add_argument("--no-peers", action="store_true", help="check and time scalarjit alone")
    parser.add_argument("--backend", choices=["cuda", "host"], default="cuda", help="the GPU or the CPU")
    parser.add_argument("--shrink", type=int, default=1, help="divide each job's first size by this")
    parser.add_argument("--workers", type=int, default=os.cpu_count() or 1, help="that compile beforehand")
    parser.add_argument("--only-compile", choices=JOBS, help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    torch.set_default_device("cuda" if arguments.backend == "cuda" else "cpu")
    torch.backends.cudnn.allow_tf32 = False
    if arguments.only_compile:
        measure(arguments.only_compile, arguments)
        return
    names = [name for name in JOBS if any(part in name for part in arguments.only or [""])]
    if not names:
        sys.exit(f"no job has such a name; they are {', '.join(JOBS)}")
    if arguments.backend == "cuda" and not arguments.no_peers and arguments.workers > 1:
        fill_compile_caches(names, arguments)

    leads: dict[str, float] = {}
    failures = 0
    for name in names:
        outcomes = measure(name, arguments)
        times = {entrant: own for entrant, own in outcomes.items() if isinstance(own, float)}
        cells = [f"{each} {own * 1e6:.1f} us" for each, own in times.items()]
        cells += [f"{each} {own}" for each, own in outcomes.items() if each not in times]
        ours = times.pop("scalarjit", None)
        failures += ours is None
        if ours and times:
            leads[name] = min(times.values()) / ours
        print(f"{name:24}{f'{leads[name]:.2f}' if name in leads else '':7}{'   '.join(cells)}", flush=True)
    if leads:
        worst = min(leads, key=leads.__getitem__)
        print(
            f"{statistics.geometric_mean(leads.values()):.2f} times the best peer's speed on {len(leads)} "
            f"job(s), and {leads[worst]:.2f} at worst ({worst})"
        )
    if failures:
        sys.exit(f"scalarjit failed {failures} of {len(names)} job(s)")


if __name__ == "__main__":
    main()
