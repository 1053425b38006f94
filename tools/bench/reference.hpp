#pragma once

#include "cases/case.hpp"

namespace scalarjit {

/// One element a thread over a single axis, which is the least that the planner can be asked to do.
Tuning naive_tuning();

/// A case that computes the same results from the same buffers without the planner's help. Every operand is
/// raw, and each thread works out its own addresses from the flat index. One more operand at the end gives
/// the count, and may point at any byte. For a case that reduces, it is wide_reference_case().
Case reference_case(const Case& item);

/// The elements of a buffer that holds the layout.
std::int64_t buffer_elements(const Layout& layout);

/// Whether the case moves bits without looking at them.
bool moves_bits(const Call& call);

}  // namespace scalarjit
