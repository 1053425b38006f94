#pragma once

#include <cstddef>
#include <vector>

#include "core/scanner/declarations.hpp"

namespace scalarjit::scanner {

/// The offsets, rising, of the `?:` branches that could be narrow floats, outside constant expressions.
std::vector<std::size_t> find_branches(const Program& program, const Unit& unit);

}  // namespace scalarjit::scanner
