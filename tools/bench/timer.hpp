#pragma once

#include <functional>
#include <memory>

#include "scalarjit/device.hpp"

namespace scalarjit {

/// Queues one launch, or any other work, on the stream.
using Work = std::function<void(Stream)>;

/// A stream of its own on a device, and the means to time work on it. It stays with the thread that made it.
class Timer {
 public:
  explicit Timer(Device device);

  [[nodiscard]] Stream stream() const;

  /// The time of one launch: the median of 3 batches of 8, between device events.
  [[nodiscard]] double seconds(const Work& work) const;
  /// The same for replays of a CUDA graph of 64 launches, which leaves the host's costs out. Needs a GPU.
  [[nodiscard]] double graph_seconds(const Work& work) const;

 private:
  struct Queue;
  std::shared_ptr<const Queue> queue_;  // Null on the host, whose clock serves instead.
};

}  // namespace scalarjit
