"""Runs one peer on the cases that come as JSON on standard input, and appends a line for each to a file."""

from __future__ import annotations

import argparse
import json
import signal
import sys
from pathlib import Path
from typing import Any

import torch
from indexed import STATEMENTS, IndexedProblem
from launchers import LAUNCHERS
from on_numpy import CPU_LAUNCHERS
from problem import Problem, cpu_seconds, event_seconds, graph_seconds, host_seconds
from reductions import ReductionProblem

# A case that takes longer ends this process, and the next one goes on from the case after it.
CASE_LIMIT_SECONDS = 120


def problem_for(case: dict[str, Any], device: str) -> Problem | IndexedProblem | ReductionProblem:
    if case.get("op") in STATEMENTS:
        return IndexedProblem(case, device)
    return ReductionProblem(case, device) if "reduce_axes" in case else Problem(case, device)


def measure(peer: str, case: dict[str, Any], device: str, mode: str) -> dict[str, Any]:
    problem = problem_for(case, device)
    expected = problem.expected()
    if peer in CPU_LAUNCHERS:
        launcher = CPU_LAUNCHERS[peer](problem)
    else:
        launcher = LAUNCHERS[peer](problem) if isinstance(problem, Problem) else problem.launcher(peer)
    launcher.launch()
    correct = problem.agrees(launcher.result(), expected)
    if mode == "compile":
        return {"correct": correct}
    if device == "cpu":
        seconds = cpu_seconds(launcher.launch, launcher.wait or (lambda: None))
    elif launcher.wait:
        seconds = host_seconds(launcher.launch, launcher.wait)
    else:
        seconds = graph_seconds(launcher.launch) if mode == "graph" else event_seconds(launcher.launch)
    return {"correct": correct, "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=[*LAUNCHERS, *CPU_LAUNCHERS])
    parser.add_argument("device", choices=["cuda", "cpu"])
    parser.add_argument("mode", choices=["stream", "graph", "compile"])
    parser.add_argument("results", type=Path)
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    with arguments.results.open("a", buffering=1) as results:
        for case in json.load(sys.stdin):
            signal.alarm(CASE_LIMIT_SECONDS)
            try:
                outcome = measure(arguments.peer, case, arguments.device, arguments.mode)
            except Exception as error:  # Whatever a peer raises is its result for the case.
                outcome = {"correct": False, "error": f"{type(error).__name__}: {error}"[:300]}
            print(json.dumps({"name": case["name"], **outcome}), file=results)
            if arguments.device == "cuda":
                torch.cuda.synchronize()  # Raises, and so ends the process, if a kernel has faulted.


if __name__ == "__main__":
    main()
