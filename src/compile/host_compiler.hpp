#pragma once

#include <string>

#include "compile/recipe.hpp"

namespace scalarjit {

/// The first line that Settings::host_compiler prints for `--version`. Throws if it cannot be run.
std::string host_compiler_version();

/// Makes a shared object that exports `sj_host_bind` and `sj_host_run` (see templates/host/shim.hpp). A
/// kernel of the CPU's schedule is optimised for this processor, and any other is the simulator's.
Recipe host_recipe(KernelSource source);

}  // namespace scalarjit
