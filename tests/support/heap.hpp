#pragma once

#include <cstdint>

namespace scalarjit::test {

/// How often this thread has called operator new.
std::int64_t allocations_by_this_thread();

/// The bytes from operator new that are not yet deleted, in all threads.
std::int64_t live_heap_bytes();

}  // namespace scalarjit::test
