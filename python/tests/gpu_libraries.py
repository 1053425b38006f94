"""PyTorch and CuPy behind one face, and CUDA graphs by way of the driver."""

import ctypes
import functools
import threading

import pytest


def stall(stream, cycles=200_000_000):
    """Holds up a stream, so that work which fails to wait for it runs too soon."""
    import torch

    with torch.cuda.stream(torch.cuda.ExternalStream(stream) if stream else torch.cuda.default_stream()):
        torch.cuda._sleep(cycles)


class Torch:
    def __init__(self):
        self.module = pytest.importorskip("torch")

    def full(self, size, value):
        return self.module.full((size,), float(value), device="cuda")

    def upload(self, host):
        return self.module.from_numpy(host).cuda()

    def download(self, array):
        return array.cpu().numpy()

    def new_stream(self):
        """Its handle, and a context in which it is current."""
        stream = self.module.cuda.Stream()
        return stream.cuda_stream, self.module.cuda.stream(stream)


class CuPy:
    def __init__(self):
        self.module = pytest.importorskip("cupy")

    def full(self, size, value):
        return self.module.full(size, value, "float32")

    def upload(self, host):
        return self.module.asarray(host, blocking=True)

    def download(self, array):
        return array.get()

    def new_stream(self):
        stream = self.module.cuda.Stream(non_blocking=True)
        return stream.ptr, stream


@functools.cache
def _driver():
    return ctypes.CDLL("libcuda.so.1")


def call_driver(name, *arguments):
    status = getattr(_driver(), name)(*(ctypes.c_void_p(a) if isinstance(a, int) else a for a in arguments))
    assert status == 0, f"{name} gave {status}"


class Capture:
    """A graph of what `work` puts on the current stream, captured by the driver or else by PyTorch."""

    _THREAD_LOCAL = 1
    _pytorch_lock = threading.Lock()  # Its captures share the state of its random numbers.

    def __init__(self, stream, work, by_pytorch=False):
        self._owner, self.graph = None, ctypes.c_void_p()
        if by_pytorch:
            import torch

            with self._pytorch_lock:
                self._owner = torch.cuda.CUDAGraph(keep_graph=True)
                self._owner.capture_begin(capture_error_mode="thread_local")
                try:
                    work()
                finally:
                    self._owner.capture_end()
            self.graph = ctypes.c_void_p(self._owner.raw_cuda_graph())
            return
        call_driver("cuStreamBeginCapture_v2", stream, self._THREAD_LOCAL)
        try:
            work()
        finally:
            call_driver("cuStreamEndCapture", stream, ctypes.byref(self.graph))

    def close(self):
        if self._owner is None:
            call_driver("cuGraphDestroy", self.graph)
        with self._pytorch_lock:
            self._owner = None


class Replayer:
    """An executable graph."""

    def __init__(self, capture):
        self._captures, self._executable = [capture], ctypes.c_void_p()
        call_driver("cuGraphInstantiateWithFlags", ctypes.byref(self._executable), capture.graph, 0)

    def replay(self, stream):
        call_driver("cuGraphLaunch", self._executable, stream)

    def update(self, capture):
        """Takes another graph's kernels and arguments. Returns whether the driver could do so in place."""
        self._captures.append(capture)
        if (
            _driver().cuGraphExecUpdate_v2(self._executable, capture.graph, ctypes.create_string_buffer(64))
            == 0
        ):
            return True
        call_driver("cuGraphExecDestroy", self._executable)
        call_driver("cuGraphInstantiateWithFlags", ctypes.byref(self._executable), capture.graph, 0)
        return False

    def close(self):
        call_driver("cuGraphExecDestroy", self._executable)
        for capture in self._captures:
            capture.close()
