#pragma once

#include "scalarjit/options.hpp"
#include "scalarjit/prepared_op.hpp"
#include "scalarjit/scalarjit.h"
#include "scalarjit/settings.hpp"

namespace scalarjit::capi {

/// Sets the member that the option names. Throws if the target has none, or it cannot take the value.
void apply_option(const sj_option& option, KernelOptions& target);
void apply_option(const sj_option& option, PrepareOptions& target);
void apply_option(const sj_option& option, Settings& target);

/// The arguments with these options, whose lists they borrow.
RunArguments with_options(RunArguments arguments, const sj_option* more, std::size_t more_count);

/// One of the settings. Its text points into them.
sj_option option_from(sj_option_name name, const Settings& source);

}  // namespace scalarjit::capi
