"""One model under one backend, in a process of its own. benchmark.py starts it.

It compiles and prints a line of JSON, and then waits for a line of input before it times anything.
"""

import copy
import json
import re
import statistics
import sys
import time
from typing import Any

import scalarjit
import scalarjit.torch
import torch
from models import MODELS, MORE_MODELS, Workload
from torch.profiler import ProfilerActivity, profile

# The kernels of matrix products, convolutions and attention, from cuBLAS, cuDNN, CUTLASS and FlashAttention.
_LIBRARIES = re.compile(
    r"nvjet|gemm|gemv|cublas|cutlass|cudnn|xmma|flash|fmha|conv_|convolve|conv2d|grad2d|nhwcAdd|splitK"
)
_GENERATED = re.compile(r"triton_|sj_|scalarjit")


def step_ms(workload: Workload, run: Any, steps: int) -> float:
    events = [torch.cuda.Event(enable_timing=True) for _ in range(steps + 1)]
    workload.step(run)
    for event in events:
        workload.step(run)
        event.record()
    torch.cuda.synchronize()
    return float(statistics.median(a.elapsed_time(b) for a, b in zip(events, events[1:], strict=False)))  # noqa: RUF007


def kernel_times(workload: Workload, run: Any) -> list[tuple[str, float]]:
    """Each launch of one step, in order, with its microseconds."""
    with profile(activities=[ProfilerActivity.CUDA]) as recorded:
        workload.step(run)
        torch.cuda.synchronize()
    launches = [own for own in recorded.events() if own.device_type == torch.autograd.DeviceType.CUDA]
    return [(own.name, own.device_time) for own in sorted(launches, key=lambda own: own.time_range.start)]


def errors(workload: Workload, runs: dict[str, Any]) -> dict[str, float]:
    """How far the result and the gradients are from those in f32, as a fraction of their norm."""

    def results(own: Workload, run: Any) -> list[Any]:
        return [own.step(run), *(p.grad for p in own.model.parameters() if p.grad is not None)]

    inputs = {name: own.float() if own.is_floating_point() else own for name, own in workload.inputs.items()}
    wide = workload._replace(model=copy.deepcopy(workload.model).float(), inputs=inputs)
    exact = results(wide, wide.model)
    norm = torch.nn.utils.get_total_norm
    return {
        name: float(norm([a - b for a, b in zip(results(workload, run), exact, strict=True)]) / norm(exact))
        for name, run in runs.items()
    }


def has_dropout(model: Any) -> bool:
    return any(isinstance(own, torch.nn.Dropout) and own.p > 0 and own.training for own in model.modules())


def turn_dropout_off(model: Any) -> None:
    for own in model.modules():
        if isinstance(own, torch.nn.Dropout):
            own.p = 0.0
        if isinstance(getattr(own, "dropout", None), float):
            own.dropout = 0.0


def measure(workload: Workload, run: Any, steps: int) -> dict[str, Any]:
    torch.cuda.reset_peak_memory_stats()
    milliseconds = step_ms(workload, run, steps)
    launches = kernel_times(workload, run)
    outside = sum(us for name, us in launches if _GENERATED.match(name) or not _LIBRARIES.search(name))
    return {
        "step_ms": milliseconds,
        "outside_ms": outside / 1e3,
        "peak_mb": torch.cuda.max_memory_allocated() / 1e6,
        "launches": [(name[:80], round(us, 1)) for name, us in launches],
    }


def main() -> None:
    name, backend, steps, *flags = sys.argv[1:]
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False  # For the run in f32.
    with torch.device("cuda"):
        workload = (MODELS | MORE_MODELS)[name]()
    if "--no-dropout" in flags:
        turn_dropout_off(workload.model)
    run = torch.compile(workload.model, backend=backend)
    start = time.perf_counter()
    workload.step(run)
    torch.cuda.synchronize()
    result: dict[str, Any] = {
        "compile_s": time.perf_counter() - start,
        "compiles": scalarjit.stats()["compiles"],
        "device": torch.cuda.get_device_name(),
    }
    workload.model.zero_grad()
    torch.cuda.empty_cache()
    print(json.dumps(result), flush=True)

    sys.stdin.readline()
    results = {backend: result | measure(workload, run, int(steps))}
    if backend == "scalarjit":
        result = results[backend]
        result |= {
            "stats": scalarjit.stats(),
            "fallbacks": scalarjit.torch.fallbacks(),
            "explain": scalarjit.torch.explain(),
        }
        results["eager"] = measure(workload, workload.model, int(steps))
        if not has_dropout(workload.model):
            for own, error in errors(workload, {backend: run, "eager": workload.model}).items():
                results[own]["error"] = error
    print(json.dumps(results), flush=True)


if __name__ == "__main__":
    main()
