#include "backend/host/host_backend.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "cache/disk_cache.hpp"
#include "compile/files.hpp"
#include "compile/host_compiler.hpp"
#include "core/counters.hpp"
#include "core/fail.hpp"

namespace scalarjit {
namespace {

std::atomic<std::uint64_t> libraries_loaded = 0;

/// Of the call that this thread is making.
thread_local IndexFault first_fault;

}  // namespace

IndexFault HostKernel::take_fault() const {
  return fault == nullptr ? IndexFault() : std::exchange(*fault(), {});
}

void* allocate_exactly(std::size_t bytes, std::size_t alignment) {
  void* pointer = nullptr;
  if (bytes != 0 && posix_memalign(&pointer, alignment, bytes) != 0) {
    fail(ErrorCode::out_of_memory, "cannot allocate {} bytes on the host", bytes);
  }
  return pointer;
}

LoadedKernel HostBackend::load(const KernelSource& source) {
  // The loader knows a library by its path, so no path may come twice. It also must not be the cache's own
  // file, which any process may replace.
  const std::string binary = find_or_compile(host_recipe(source));
  const ScratchFolder scratch;
  const std::string path = fmt::format("{}/{}.so", scratch.path(), libraries_loaded++);
  replace_file(path, binary);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(ErrorCode::unavailable, "cannot load a host kernel: {}", dlerror());

  using Bind = void (*)(const unsigned* (*)(), unsigned char* (*)(), void (*)());
  reinterpret_cast<Bind>(dlsym(library, "sj_host_bind"))(services_.coordinates, services_.shared_memory,
                                                         services_.barrier);
  const auto fault = reinterpret_cast<decltype(HostKernel::fault)>(dlsym(library, "sj_host_fault"));
  const auto keep = [&](const char* entry, unsigned cluster) {
    const auto run = reinterpret_cast<decltype(HostKernel::run)>(dlsym(library, entry));
    const std::lock_guard lock(mutex_);
    return &loaded_.emplace_front(HostKernel{run, source.has_atomics, source.has_barriers, cluster, fault});
  };
  return {keep("sj_host_run", source.cluster),
          source.fallback_name.empty() ? nullptr : keep("sj_host_run_fallback", 1)};
}

void HostBackend::copy(const DenseCopy& copy, Stream /*stream*/) {
  if (copy.bytes == 0) return;
  std::memcpy(copy.destination, copy.source, copy.bytes);
  increment(Counter::memcpys);
}

void HostBackend::transfer(const DenseCopy& dense, Device /*destination*/, Device /*source*/, Stream stream) {
  copy(dense, stream);
}

void* HostBackend::allocate(std::size_t bytes, Stream /*stream*/) {
  // Huge pages spare a large tensor most of its page faults and its misses in the TLB.
  constexpr std::size_t huge_page = 2 << 20;
  if (bytes < 2 * huge_page) return allocate_exactly(bytes, 256);
  void* const pointer = allocate_exactly(bytes, huge_page);
  madvise(pointer, bytes, MADV_HUGEPAGE);
  return pointer;
}

void HostBackend::deallocate(void* pointer, Stream /*stream*/) { std::free(pointer); }

void HostBackend::throw_index_fault() { throw_fault(first_fault); }

void HostBackend::note_fault(const IndexFault& fault) {
  if (first_fault.state == IndexFault::none) first_fault = fault;
}

}  // namespace scalarjit
