#pragma once

#include <cstddef>
#include <functional>

namespace scalarjit {

/// Runs `work`, which must not throw, on a new thread with this much stack. False if there can be no such
/// thread.
bool run_with_stack(std::size_t stack_bytes, std::function<void()> work);

}  // namespace scalarjit
