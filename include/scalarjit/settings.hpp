#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "scalarjit/export.h"

namespace scalarjit {

enum class LogLevel : std::uint8_t { debug, info, warning, error, off };

/// What holds for the whole process. Each field starts from the environment variable named beside it, which
/// is read once. To change one, take settings(), edit it and pass it to set_settings().
struct Settings {
  /// SCALARJIT_CACHE_DIR, else $XDG_CACHE_HOME/scalarjit, else ~/.cache/scalarjit. Empty means no disk cache.
  std::string cache_dir{};
  /// SCALARJIT_CACHE_MAX_MB: the size past which the entries used least recently are removed.
  std::int64_t cache_max_mb = 1024;
  /// SCALARJIT_LOG: the least level that is logged.
  LogLevel log_level = LogLevel::warning;
  /// SCALARJIT_DUMP_DIR: where each kernel's source is written. Kernels then carry line information.
  std::string dump_dir{};
  /// SCALARJIT_NO_COMPILE: makes a cache miss an error.
  bool no_compile = false;
  /// SCALARJIT_DEPENDENT_LAUNCH: from sm_90 on, lets a kernel's launch overlap the end of the one before it.
  bool dependent_launch = true;
  /// SCALARJIT_RECORD: a case file that gathers the calls made, for warming a cache.
  std::string record_file{};
  /// SCALARJIT_NVRTC: the path of the NVRTC library, or "none" to run from the cache alone. It has no effect
  /// once NVRTC is loaded.
  std::string nvrtc{};
  /// SCALARJIT_CXX: the compiler for the host and the simulator, as one program's name or path.
  std::string host_compiler = "c++";
  /// SCALARJIT_WEIGHTS: a file from `scalarjit tune`, by which plans are chosen. It is read once. A warmed
  /// cache serves only the weights that it was warmed with.
  std::string weights_file{};
  /// SCALARJIT_COMPILE_PROCESSES: the most worker processes that run NVRTC at once. With 0 it runs in this
  /// process.
  int compile_processes = 32;
  /// SCALARJIT_BACKGROUND_COMPILE: lets a direct call with new layouts run a general kernel at once, while
  /// its best one is planned and compiled on another thread. The two may round differently, for a text with
  /// fast_math or a reduction, unless it is batch_invariant.
  bool background_compile = false;
  /// SCALARJIT_HOST_THREADS: the most threads that one call on the host uses, the caller's among them. With 0
  /// it is the number of cores that the process may use. No result depends on it.
  int host_threads = 0;
};

/// Throws if an environment variable has a value that it does not accept.
[[nodiscard]] SCALARJIT_API Settings settings();

/// Kernels that are already loaded stay as they are.
SCALARJIT_API void set_settings(const Settings& settings);

/// Returns once nothing is being planned or compiled in the background.
SCALARJIT_API void wait_for_compiles();

/// Totals since the process started.
struct Counters {
  std::uint64_t compiles = 0;
  std::uint64_t memory_hits = 0;  ///< Kernels that were already loaded when a call or a prepare needed them.
  std::uint64_t disk_hits = 0;
  std::uint64_t memcpys = 0;
  std::uint64_t launches = 0;
};

[[nodiscard]] SCALARJIT_API Counters counters();

/// It may be called from any thread, and must not throw.
using LogCallback = std::function<void(LogLevel level, std::string_view message)>;

/// Sends messages to `callback` in place of standard error. An empty one restores standard error.
SCALARJIT_API void set_log_callback(LogCallback callback);

/// The library's version, as in "0.3.0".
[[nodiscard]] SCALARJIT_API const char* version();

}  // namespace scalarjit
