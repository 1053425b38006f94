#pragma once

#include "plan/mapping.hpp"

namespace scalarjit {

/// Up to `most` tiles that give every operand long stretches of memory, the most promising first.
std::vector<Sizes> propose_tiles(const Problem& problem, std::size_t most);

}  // namespace scalarjit
