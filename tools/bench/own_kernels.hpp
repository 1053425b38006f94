#pragma once

#include "compile/nvrtc.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit {

/// While it lives, what is compiled belongs to the tool and not to the user: it may be compiled whatever
/// SCALARJIT_NO_COMPILE says, and is not cached, dumped or recorded. It holds for all threads. Without NVRTC
/// they can only come from the user's cache.
class OwnKernels {
 public:
  /// Given a folder, they are cached there.
  explicit OwnKernels(const std::string& cache_dir = "") {
    Settings changed = saved_;
    changed.no_compile = false;
    if (!is_nvrtc_absent()) changed.cache_dir = cache_dir;
    changed.dump_dir = changed.record_file = "";
    set_settings(changed);
  }
  OwnKernels(const OwnKernels&) = delete;
  OwnKernels& operator=(const OwnKernels&) = delete;
  ~OwnKernels() { set_settings(saved_); }

 private:
  Settings saved_ = settings();
};

}  // namespace scalarjit
