#include "bench/timer.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <type_traits>
#include <vector>

#include "backend/cuda/context.hpp"
#include "core/fail.hpp"

namespace scalarjit {
namespace {

constexpr int timed_batches = 3;
constexpr int launches_in_batch = 8;
constexpr int launches_in_graph = 64;

template <class Handle>
using DriverObject = std::unique_ptr<std::remove_pointer_t<Handle>, CUresult (*)(Handle)>;

/// Calls `make` with the address of a handle, and owns the result.
template <class Handle, class Make>
DriverObject<Handle> make_driver_object(const DriverCall<CUresult (*)(Handle)>& destroy, const Make& make) {
  Handle handle = nullptr;
  make(&handle);
  return {handle, destroy.unchecked};
}

double median_batch(std::array<double, timed_batches> seconds) {
  std::ranges::sort(seconds);
  return seconds[timed_batches / 2];
}

}  // namespace

struct Timer::Queue {
  explicit Queue(Device device) : guard(device) {}

  /// Everything is queued behind one untimed call, so the GPU is never idle waiting for the host to start.
  [[nodiscard]] double seconds(const Work& work, int calls) const {
    std::vector<DriverObject<CUevent>> events;
    for (int k = 0; k <= timed_batches; ++k) {
      events.push_back(make_driver_object(
          driver.event_destroy, [&](CUevent* event) { driver.event_create(event, CU_EVENT_DEFAULT); }));
    }
    work(stream.get());
    driver.event_record(events[0].get(), stream.get());
    for (int batch = 0; batch < timed_batches; ++batch) {
      for (int call = 0; call < calls; ++call) work(stream.get());
      driver.event_record(events[batch + 1].get(), stream.get());
    }
    driver.event_synchronize(events.back().get());

    std::array<double, timed_batches> batches{};
    for (int batch = 0; batch < timed_batches; ++batch) {
      float milliseconds = 0;
      driver.event_elapsed(&milliseconds, events[batch].get(), events[batch + 1].get());
      batches[batch] = milliseconds / 1e3;
    }
    return median_batch(batches) / calls;
  }

  [[nodiscard]] DriverObject<CUgraph> capture(const Work& work) const {
    const auto finish = [&](const auto& end) {
      return make_driver_object(driver.graph_destroy, [&](CUgraph* graph) { end(stream.get(), graph); });
    };
    driver.capture_begin(stream.get(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    try {
      for (int call = 0; call < launches_in_graph; ++call) work(stream.get());
    } catch (...) {
      finish(driver.capture_end.unchecked);  // The stream is of no use until its capture ends.
      throw;
    }
    return finish(driver.capture_end);
  }

  ContextGuard guard;
  const Driver& driver = cuda_driver();
  DriverObject<CUstream> stream = make_driver_object(driver.stream_destroy, [this](CUstream* handle) {
    driver.stream_create(handle, CU_STREAM_NON_BLOCKING);
  });
};

Timer::Timer(Device device) : queue_(device.is_gpu() ? std::make_shared<Queue>(device) : nullptr) {}

Stream Timer::stream() const { return queue_ ? queue_->stream.get() : nullptr; }

double Timer::seconds(const Work& work) const {
  if (queue_) return queue_->seconds(work, launches_in_batch);
  std::array<double, timed_batches> batches{};
  for (double& batch : batches) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < launches_in_batch; ++call) work({});
    batch = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  return median_batch(batches) / launches_in_batch;
}

double Timer::graph_seconds(const Work& work) const {
  if (!queue_) fail(ErrorCode::unavailable, "the host backend has no graphs");
  const Driver& driver = queue_->driver;
  const DriverObject<CUgraph> graph = queue_->capture(work);
  const auto executable = make_driver_object(driver.executable_destroy, [&](CUgraphExec* handle) {
    driver.graph_instantiate(handle, graph.get(), 0);
  });
  const auto replay = [&](Stream stream) { driver.graph_launch(executable.get(), stream.handle()); };
  return queue_->seconds(replay, 1) / launches_in_graph;
}

}  // namespace scalarjit
