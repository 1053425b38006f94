#pragma once

#include <map>
#include <string>

#include "opaque/context.hpp"

namespace scalarjit::opaque {

/// If a statement such as `x0(k) = max(x0(k), v);` starts at `name`, and its right side can be worked out
/// again, respells it as one atomic update. The reads in it must have been respelt already.
void respell_update(const Context& context, int name, std::map<int, std::string>& respellings);

}  // namespace scalarjit::opaque
