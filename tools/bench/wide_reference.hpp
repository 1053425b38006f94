#pragma once

#include "cases/case.hpp"

namespace scalarjit {

/// The reference for a case that reduces: the plain kernel, with its sums in double. Each result that rounds
/// is then moved by as much as a pairwise sum in its own type may err. One more operand at the end is a word
/// that says which way: 0 for not at all, and otherwise 1 more than a bit for each result.
Case wide_reference_case(const Case& item);

/// How many values of that word it takes to move the results in every way.
std::uint64_t count_of_moves(const Case& item);

}  // namespace scalarjit
