#pragma once

#include <cstddef>
#include <functional>
#include <mutex>

namespace scalarjit {

/// Settings::host_threads, or for 0 the cores that the process may use now.
std::size_t host_thread_count();

/// Calls task(k) for each k below `count`, on the calling thread and on others, `most_threads` at most. One
/// thread alone takes them in order. The task must not throw.
void share_among_threads(std::size_t count, std::size_t most_threads,
                         const std::function<void(std::size_t)>& task);

/// Held during a launch that has atomics. A child of fork has its own.
std::mutex& turns_of_atomics();

}  // namespace scalarjit
