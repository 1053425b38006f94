#pragma once

#include <functional>

#include "scalarjit/settings.hpp"

namespace scalarjit {

/// The settings that a launch path may ask for: each is one atomic load.
bool dependent_launch_enabled();
bool recording_enabled();
/// It is off while recording, which must see every kernel, and where NVRTC would run in this process, whose
/// signals it takes.
bool background_compile_enabled();
int wanted_host_threads();

/// `variable` acts like getenv.
Settings settings_from(const std::function<const char*(const char*)>& variable);

}  // namespace scalarjit
