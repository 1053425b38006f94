#pragma once

#include <functional>

#include "scalarjit/settings.hpp"

namespace scalarjit {

/// The settings that a launch path may ask for: each is one atomic load.
bool dependent_launch_enabled();
bool recording_enabled();

/// `variable` acts like getenv.
Settings settings_from(const std::function<const char*(const char*)>& variable);

}  // namespace scalarjit
