#pragma once

#include <memory>

#include "program/instance.hpp"
#include "scalarjit/fusion.hpp"

namespace scalarjit::python {

/// An external step that calls the function with this number among those that the run was given. Python owns
/// the functions, so that its collector sees them.
External python_step(int number);

/// It lets go of the GIL if it may have to plan.
std::shared_ptr<const program::Instance> instance_for(const Program& program, Span<std::int64_t> extents);

}  // namespace scalarjit::python
