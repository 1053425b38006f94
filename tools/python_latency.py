"""Host time of a small call from Python, and time to a new kernel's first result, beside PyTorch and CuPy.

PYTHONPATH=build/python python3 tools/python_latency.py [--cpu]
"""

from __future__ import annotations

import argparse
import os
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable
from typing import Any

ELEMENTS = 1024
CALLS = 200  # Few enough that the driver's queue never fills, so the GPU's own speed does not count.
ROUNDS = 101
NEW_KERNELS = 9


def host_times(statements: list[str], names: dict[str, Any], wait: Callable[[], None]) -> None:
    """The statements take turns, so that a change in the machine's speed touches them all alike."""
    timers = {statement: timeit.Timer(statement, globals=names) for statement in statements}
    samples: dict[str, list[float]] = {statement: [] for statement in statements}
    for _ in range(ROUNDS):
        for statement, timer in timers.items():
            wait()
            samples[statement].append(timer.timeit(CALLS) / CALLS * 1e6)
    for statement, times in samples.items():
        print(f"  {statement:42}{statistics.median(times):7.2f} us   least {min(times):.2f}")


def first_results(makers: dict[str, Callable[[int], Any]], expected: Callable[[int], Any]) -> None:
    """Each maker builds and runs the kernel for a constant, and brings its result to the host."""
    for name, make in makers.items():
        times = []
        for constant in range(NEW_KERNELS + 1):
            start = time.perf_counter()
            result = make(constant)
            times.append((time.perf_counter() - start) * 1e3)
            if result.tolist() != expected(constant).tolist():
                raise SystemExit(f"{name} gave a wrong result")
        print(f"  {name:42}{statistics.median(times[1:]):7.1f} ms   the process's first {times[0]:.1f}")


def measure() -> None:
    import cupy
    import scalarjit as sj
    import torch

    a, b, o = torch.randint(0, 100, (3, ELEMENTS), device="cuda").float()
    ca, cb, co = (cupy.asarray(tensor.cpu().numpy()) for tensor in (a, b, o))
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CuPy {cupy.__version__}")

    def ours(constant: int) -> Any:
        sj.Kernel(f"*x0 = *x1 * {constant} + *x2")(o, a, b)
        return o.cpu()

    def jiterator(constant: int) -> Any:
        code = f"template <typename T> T f{constant}(T a, T b) {{ return a * {constant} + b; }}"
        return torch.cuda.jiterator._create_jit_fn(code)(a, b).cpu()

    def elementwise_kernel(constant: int) -> Any:
        return cupy.ElementwiseKernel("T a, T b", "T o", f"o = a * {constant} + b")(ca, cb, co).get()

    print(f"First result of a new dense kernel, median of {NEW_KERNELS}:")
    makers = {"scalarjit": ours, "PyTorch's jiterator": jiterator, "CuPy": elementwise_kernel}
    first_results(dict(makers), lambda constant: a.cpu() * constant + b.cpu())

    add = sj.Kernel("*x0 = *x1 + *x2")
    names = {"torch": torch, "sj": sj, "a": a, "b": b, "o": o, "ca": ca, "cb": cb, "co": co}
    names |= {"add": add, "prepared": add.prepare(o, a, b)}
    names |= {"elementwise": cupy.ElementwiseKernel("T a, T b", "T o", "o = a + b")}
    names |= {"function": sj.Function("T a, T b", "T o", "o = a + b"), "one": b[:1]}
    print(f"Host time of a call on {ELEMENTS} f32 elements of PyTorch, median of {ROUNDS}:")
    statements = ["add(o, a, b)", "prepared.run()", "torch.add(a, b, out=o)", "sj.copy_(o, a)", "o.copy_(a)"]
    host_times(statements, names, torch.cuda.synchronize)
    print("The same, allocating the result:")
    statements = ["function(a, b)", "torch.add(a, b)", "function(one, a)", "torch.add(one, a)"]
    host_times([*statements, "function(a, 2.0)", "torch.add(a, 2.0)"], names, torch.cuda.synchronize)
    print("The same, where an input requires a gradient:")
    names |= {"leaf": a.clone().requires_grad_(), "product": sj.Function("T a, T b", "T o", "o = a * b")}
    host_times(["product(leaf, b)", "torch.mul(leaf, b)"], names, torch.cuda.synchronize)
    print("The same of CuPy:")
    statements = ["add(co, ca, cb)", "elementwise(ca, cb, co)", "function(ca, cb)", "elementwise(ca, cb)"]
    host_times(statements, names, torch.cuda.synchronize)


def measure_cpu() -> None:
    import numpy as np
    import scalarjit as sj

    a, b, o = np.random.default_rng().integers(0, 100, (3, ELEMENTS)).astype(np.float32)

    def ours(constant: int) -> Any:
        sj.Kernel(f"*x0 = *x1 * {constant} + *x2")(o, a, b)
        return o

    print("A new kernel's first result:")
    first_results({"scalarjit": ours}, lambda constant: a * constant + b)
    add, function = sj.Kernel("*x0 = *x1 + *x2"), sj.Function("T a, T b", "T o", "o = a + b")
    names = {"add": add, "function": function, "np": np, "a": a, "b": b, "o": o}
    print(f"A call on {ELEMENTS} elements of NumPy:")
    host_times(["add(o, a, b)", "function(a, b)", "np.add(a, b, o)"], names, lambda: None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="on the CPU, beside NumPy")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for cache in [
            "SCALARJIT_CACHE_DIR",
            "PYTORCH_KERNEL_CACHE_PATH",
            "CUPY_CACHE_DIR",
            "CUDA_CACHE_PATH",
        ]:
            os.environ[cache] = tempfile.mkdtemp(dir=folder)
        (measure_cpu if arguments.cpu else measure)()


if __name__ == "__main__":
    main()
