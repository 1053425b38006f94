#include "cache/gpu_binary.hpp"

#include <fmt/core.h>

#include <charconv>
#include <functional>
#include <mutex>
#include <optional>
#include <set>

#include "cache/disk_cache.hpp"
#include "cache/folder.hpp"
#include "compile/nvrtc.hpp"
#include "core/immortal.hpp"
#include "scalarjit/error.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit {
namespace {

/// What made an entry. Of two that suit a GPU, the greater is the better.
struct Toolchain {
  bool makes_cubins = false;
  int capability = 0;
  int major = 0;
  int minor = 0;

  auto operator<=>(const Toolchain&) const = default;  // NOLINT(modernize-use-nullptr)
};

using Toolchains = std::set<Toolchain, std::greater<>>;

/// Moves past `prefix` and the number after it. False if they are not there.
bool take_number_after(std::string_view prefix, std::string_view& text, int& number) {
  if (!text.starts_with(prefix)) return false;
  const auto [end, error] = std::from_chars(text.data() + prefix.size(), text.data() + text.size(), number);
  text.remove_prefix(end - text.data());
  return error == std::errc();
}

Toolchains toolchains_in(const std::string& folder) {
  Toolchains found;
  for (const CacheListing& entry : list_cache(folder)) {
    std::string_view compiler = entry.compiler;
    std::string_view target = entry.target;
    Toolchain toolchain{target.starts_with("sm_")};
    if (take_number_after("NVRTC ", compiler, toolchain.major) &&
        take_number_after(".", compiler, toolchain.minor) &&
        take_number_after(toolchain.makes_cubins ? "sm_" : "compute_", target, toolchain.capability)) {
      found.insert(toolchain);
    }
  }
  return found;
}

/// An entry's name depends on its compiler, and only the entries can say which those were. Reading them all
/// is slow, so it is done again only after a miss.
struct KnownToolchains {
  std::mutex mutex;
  Toolchains toolchains;
};

std::optional<std::string> find_by_any(const Toolchains& toolchains, const KernelSource& source,
                                       Architecture gpu, int newest_major) {
  for (const auto& [makes_cubins, capability, major, minor] : toolchains) {
    if (major > newest_major ||
        !can_run(gpu, {capability}, makes_cubins ? NvrtcOutput::cubin : NvrtcOutput::ptx))
      continue;
    const std::string target = fmt::format("{}_{}", makes_cubins ? "sm" : "compute", capability);
    if (auto binary = find_in_cache(nvrtc_recipe_of(major, minor, target, source))) return binary;
  }
  return std::nullopt;
}

std::optional<std::string> find_without_nvrtc(const std::string& folder, const KernelSource& source,
                                              Architecture gpu, int newest_major) {
  auto& known = immortal<KnownToolchains>();
  std::unique_lock lock(known.mutex);
  const Toolchains before = known.toolchains;
  lock.unlock();
  if (auto binary = find_by_any(before, source, gpu, newest_major)) return binary;

  lock.lock();
  if (known.toolchains == before) known.toolchains = toolchains_in(folder);
  return find_by_any(known.toolchains, source, gpu, newest_major);
}

}  // namespace

std::string find_gpu_binary(const KernelSource& source, Architecture gpu, int newest_major) {
  return is_nvrtc_absent() ? find_cached_gpu_binary(source, gpu, newest_major)
                           : find_or_compile(nvrtc_recipe(source, gpu));
}

std::string find_cached_gpu_binary(const KernelSource& source, Architecture gpu, int newest_major) {
  const bool is_absent = is_nvrtc_absent();
  const std::string obstacle =
      is_absent ? "there is no NVRTC to compile with (install it, or set SCALARJIT_NVRTC to its path)"
                : fmt::format("the compiler is NVRTC {}.{}", nvrtc_info().major, nvrtc_info().minor);
  const std::string folder = settings().cache_dir;
  std::string cause = "there is no cache folder; set SCALARJIT_CACHE_DIR";
  try {
    if (!folder.empty()) {
      open_cache_folder(folder);
      auto binary = is_absent ? find_without_nvrtc(folder, source, gpu, newest_major)
                              : find_in_cache(nvrtc_recipe(source, gpu));
      if (binary) return std::move(*binary);
      cause = fmt::format("'{}' has no entry for it that this GPU and driver can load", folder);
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::io) throw;
    cause = error.what();
  }
  fail_cache_miss(obstacle, source, to_string(gpu), cause);
}

}  // namespace scalarjit
