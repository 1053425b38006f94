"""Scratch and staging memory on a GPU belong to one call, whatever graphs, pools and threads do meanwhile."""

import collections
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scalarjit as sj
from gpu_libraries import Capture, CuPy, Replayer, Torch, call_driver, stall

pytestmark = [
    pytest.mark.usefixtures("gpu"),
    pytest.mark.parametrize("library", [Torch, CuPy], indirect=True),
]

SIZE = 2**21
PER_THREAD = 2
FIRST_SEED = int(os.environ.get("SCALARJIT_TEST_SEED", "0"))

total = sj.Kernel("*x0 = reduce_sum(*x1)", reduce_axes="all")
roll = sj.Kernel("*x0 = x1(wrap(i0 - 3, extent(0)))")


@pytest.fixture
def library(request):
    return request.param()


class Job:
    """A call that needs scratch or staging, on arrays of its own, with NumPy as its model."""

    KINDS = ("sum", "prepared", "dynamic", "batch", "roll", "shift")

    def __init__(self, library, kind, seed):
        self.kind, self._library = kind, library
        self._model = np.random.default_rng(seed).integers(0, 4, SIZE).astype(np.float32)
        self._x, self._sums = library.upload(self._model), library.full(2, -1)
        if kind in ("prepared", "dynamic"):
            dynamic = {0: 4 * SIZE} if kind == "dynamic" else None
            self._op = total.prepare(self._sums[:1], self._x, dynamic=dynamic)

    def launch(self):
        x, sums = self._x, self._sums
        match self.kind:
            case "sum":
                total(sums[:1], x)
            case "prepared" | "dynamic":
                self._op.run()
            case "batch":
                total.batch([(sums[:1], x), (sums[1:], x[: SIZE // 2])])
            case "roll":
                roll(x, x)
            case "shift":
                sj.copy_(x[1:], x[:-1])

    def check(self):
        """After one more run."""
        model = self._model
        if self.kind == "roll":
            model[:] = np.roll(model, 3)
        elif self.kind == "shift":
            model[1:] = model[:-1].copy()
        else:
            second = model[: SIZE // 2].sum() if self.kind == "batch" else -1
            assert self._library.download(self._sums).tolist() == [model.sum(), second], self.kind
            self._sums[:] = -1
        assert np.array_equal(self._library.download(self._x), model), self.kind


class Bystanders:
    """Arrays that no call is given, in the sizes that would get a call's memory once its pool had it back."""

    SIZES = (*(4**power for power in range(3, 10)), SIZE, SIZE + 64)

    def __init__(self, library):
        self._library, self._arrays = library, collections.deque(maxlen=3 * len(self.SIZES))

    def allocate(self):
        self._arrays.extend(self._library.full(size, -7) for size in self.SIZES)

    def check(self):
        assert all(bool((array == -7).all()) for array in self._arrays), "a bystander was overwritten"


@pytest.mark.parametrize("kind", Job.KINDS)
def test_a_graph_keeps_the_memory_of_its_calls(library, kind):
    stream, current = library.new_stream()
    with current:
        job, bystanders = Job(library, kind, 0), Bystanders(library)
        job.launch()
        job.check()
        graph = Replayer(Capture(stream, job.launch))
        for _ in range(2):
            bystanders.allocate()
            graph.replay(stream)
            job.check()
            bystanders.check()
        graph.close()


def test_threads_on_the_per_thread_stream_share_nothing(library):
    summed = sj.Function("T x", "reduced T y", "y = reduce_sum(x)", reduce_axes="all")
    inputs = [library.full(2 * SIZE, value) for value in (1, 2)]
    outputs = [library.full(300, 0) for _ in inputs]
    together = threading.Barrier(2, timeout=60)

    def work(x, sums):
        # With a current stream for each thread, nothing orders the two.
        with library.new_stream()[1]:
            for k in range(0, len(sums), 2):
                together.wait()
                stall(PER_THREAD, 1_000_000)
                total(sums[k : k + 1], x, stream=PER_THREAD)
                sj.copy_(sums[k + 1 : k + 2], summed(x, stream=PER_THREAD), stream=PER_THREAD)
            call_driver("cuStreamSynchronize", PER_THREAD)

    call_driver("cuStreamSynchronize", 0)
    with ThreadPoolExecutor(2) as pool:
        [*pool.map(work, inputs, outputs)]
    assert [set(library.download(sums).tolist()) for sums in outputs] == [{2 * SIZE}, {4 * SIZE}]


def live_at_random(library, seed, steps):
    """Calls, captures, replays, updates and allocates on a stream of its own. Returns the count of each."""
    rng, done = random.Random(seed), collections.Counter()
    stream, current = library.new_stream()
    with current:
        bystanders, graphs = Bystanders(library), []
        for _ in range(steps):
            action = rng.choice(["call", "capture", "replay", "replay", "update", "allocate", "drop"])
            if action in ("replay", "update", "drop") and not graphs:
                action = "capture"
            done[action] += 1
            if action == "allocate":
                bystanders.allocate()
            elif action == "call":
                job = Job(library, rng.choice(Job.KINDS), rng.randrange(99))
                job.launch()
                bystanders.allocate()
                job.check()
            elif action == "capture":
                job = Job(library, rng.choice(Job.KINDS), rng.randrange(99))
                by_pytorch = isinstance(library, Torch) and rng.random() < 0.5
                graphs.append((Replayer(Capture(stream, job.launch, by_pytorch)), job, by_pytorch))
            elif action == "drop":
                graphs.pop(rng.randrange(len(graphs)))[0].close()
            else:
                graph, job, by_pytorch = graphs.pop(rng.randrange(len(graphs)))
                if action == "update":
                    job = Job(library, job.kind, rng.randrange(99))
                    done["update in place"] += graph.update(Capture(stream, job.launch, by_pytorch))
                    bystanders.allocate()
                graph.replay(stream)
                job.check()
                graphs.append((graph, job, by_pytorch))
            bystanders.check()
        for graph, _, _ in graphs:
            graph.close()
    return done


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + 2))
def test_graphs_allocations_and_threads_mixed_at_random(library, seed):
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda thread: live_at_random(library, 4 * seed + thread, 40), range(4))
        done = sum(counts, collections.Counter())
    assert len(done) == 7, done
