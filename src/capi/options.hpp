#pragma once

#include "scalarjit/options.hpp"
#include "scalarjit/scalarjit.h"

namespace scalarjit::capi {

/// Sets the member that the option names. Throws if the target has none, or it cannot take the value.
void apply_option(const sj_option& option, KernelOptions& target);

}  // namespace scalarjit::capi
