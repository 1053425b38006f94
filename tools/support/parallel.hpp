#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace scalarjit {

/// Calls task(0) to task(count - 1) on all cores, showing `label` and the progress on a terminal. If tasks
/// throw, the others still run, and the first one's exception is thrown at the end.
void run_in_parallel(std::string_view label, std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace scalarjit
