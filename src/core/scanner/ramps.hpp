#pragma once

#include <map>
#include <vector>

#include "core/lookup.hpp"
#include "core/scanner/program.hpp"
#include "scalarjit/options.hpp"

namespace scalarjit::scanner {

/// For each index that a coordinate is a ramp of, how.
std::map<int, Ramp> read_ramps(const Program& program, const std::vector<OperandKind>& kinds, Phrase phrase);

}  // namespace scalarjit::scanner
