"""Keeps arrays alive until the GPU is done with them, for owners that would reuse their memory at once."""

from concurrent.futures import ThreadPoolExecutor

from . import _core

_waiter = ThreadPoolExecutor(1, "scalarjit-holding")


def hold(arrays: list[object], done: _core.Event) -> None:
    def release() -> None:
        done.synchronize()
        arrays.clear()

    try:
        _waiter.submit(release)
    except RuntimeError:  # The interpreter is shutting down, and takes no more work for threads.
        release()
