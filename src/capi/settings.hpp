#pragma once

#include "scalarjit/scalarjit.h"
#include "scalarjit/settings.hpp"

namespace scalarjit::capi {

/// Sets the member that the option names. Throws if the target has none, or it cannot take the value.
void apply_option(const sj_option& option, Settings& target);

/// One of the settings. Its text points into them.
sj_option option_from(sj_option_name name, const Settings& source);

}  // namespace scalarjit::capi
