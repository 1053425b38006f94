#include "support/heap.hpp"

#include <malloc.h>

#include <atomic>
#include <cstdlib>
#include <new>

namespace scalarjit::test {
namespace {

thread_local std::int64_t heap_allocations = 0;
std::atomic<std::int64_t> heap_bytes = 0;

void* take_counted(std::size_t bytes) {
  void* pointer = std::malloc(bytes);
  ++heap_allocations;
  heap_bytes.fetch_add(static_cast<std::int64_t>(malloc_usable_size(pointer)), std::memory_order_relaxed);
  return pointer;
}

void free_counted(void* pointer) {
  heap_bytes.fetch_sub(static_cast<std::int64_t>(malloc_usable_size(pointer)), std::memory_order_relaxed);
  std::free(pointer);
}

}  // namespace

std::int64_t allocations_by_this_thread() { return heap_allocations; }

std::int64_t live_heap_bytes() { return heap_bytes; }

}  // namespace scalarjit::test

// Out of line, or the compiler pairs the malloc of one with the operator of another and warns.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  void* pointer = scalarjit::test::take_counted(bytes);
  if (pointer == nullptr) throw std::bad_alloc();
  return pointer;
}

[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return scalarjit::test::take_counted(bytes);
}

[[gnu::noinline]] void operator delete(void* pointer) noexcept { scalarjit::test::free_counted(pointer); }

[[gnu::noinline]] void operator delete(void* pointer, std::size_t /*bytes*/) noexcept {
  scalarjit::test::free_counted(pointer);
}
