#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ir/program.hpp"

namespace scalarjit::ir {

/// A flag for each instruction of a program.
using Slice = std::vector<bool>;

/// The roots and all that they need. An instruction for which `is_given` holds is in it, but needs nothing.
Slice slice_of(const Program& program, std::span<const Id> roots,
               const std::function<bool(Id)>& is_given = {});

/// What must run whether or not its value is used: outputs, effects, opaque statements, and the loads that
/// check their coordinates.
std::vector<Id> roots_of(const Program& program);

/// The slice of those roots and of all reductions and scans. The rest is dead.
Slice live_code(const Program& program);

}  // namespace scalarjit::ir
