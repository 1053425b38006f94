#pragma once

#include <limits>
#include <string>

#include "core/architecture.hpp"
#include "core/kernel_source.hpp"

namespace scalarjit {

inline constexpr int any_nvrtc = std::numeric_limits<int>::max();

/// A cubin or PTX for a GPU. With NVRTC it is that version's, from the cache or compiled. Without, it is a
/// cached one by any version up to `newest_major`, which is all that a driver can load.
std::string find_gpu_binary(const KernelSource& source, Architecture gpu, int newest_major = any_nvrtc);

/// The same, but it never compiles. Throws `cache_miss` if there is none.
std::string find_cached_gpu_binary(const KernelSource& source, Architecture gpu,
                                   int newest_major = any_nvrtc);

}  // namespace scalarjit
