#pragma once

#include "ir/slice.hpp"

namespace scalarjit::analysis {

/// Roughly the instructions that a slice of the code takes for one element, with its loops written out.
double work_of(const ir::Program& program, const ir::Slice& slice);

/// The same for one coordinate, as integer arithmetic costs.
double work_of_coordinate(const ir::Program& program, ir::Id coordinate);

}  // namespace scalarjit::analysis
