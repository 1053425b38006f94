#pragma once

#include <string>

#include "plan/spec.hpp"

namespace scalarjit {

/// Whether the operands, the scalars or the user's text involve a narrow float.
bool involves_narrow_floats(const KernelSpec& spec);

/// The files of templates/ that a kernel needs, joined into one text.
std::string library_for(const KernelSpec& spec);

}  // namespace scalarjit
