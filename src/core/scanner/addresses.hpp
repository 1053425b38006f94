#pragma once

#include <vector>

#include "core/scanner/program.hpp"
#include "core/text_facts.hpp"

// An ordinary operand's element is a copy in a register. It has no neighbours, and no address in global
// memory.

namespace scalarjit::scanner {

/// Throws if a mention of the operand lacks its `*`, or if its address leads anywhere but to the element
/// itself. Where that depends on the element's size, it gives the largest size that the text relies on.
SizeNeeded check_addresses(const Program& program, const std::vector<int>& mentions);

}  // namespace scalarjit::scanner
