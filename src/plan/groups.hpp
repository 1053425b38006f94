#pragma once

#include <cstdint>
#include <vector>

#include "plan/call.hpp"
#include "rewrite/rewrites.hpp"
#include "scalarjit/span.hpp"

// A group is the elements that differ only along the reduced axes. In a call that does not reduce, each
// element is one. Where a function takes `extents`, they are the call's whole shape as it is now.

namespace scalarjit {

/// Reduced axes as files and other languages give them.
std::vector<int> axes_from(Span<std::int64_t> values);

/// Throws if a reduction or a scan has no axes, or if there are axes and nothing to run along them.
void check_reduce_axes(const Expression& expression, Span<int> axes);

/// The extents of an output with one value a group.
std::vector<std::int64_t> per_group_extents(std::uint32_t reduced_axes, Span<std::int64_t> extents);

std::int64_t group_size(std::uint32_t reduced_axes, Span<std::int64_t> extents);

/// The elements from one copy of a partial sum to the next, which keep each as aligned as the first.
constexpr std::int64_t partial_sum_pitch(std::int64_t group_size) { return (group_size + 7) / 8 * 8; }

/// Whether the call reaches any of an operand's memory. Even an empty group has its one value.
bool is_touched(const Call& call, std::size_t operand, Span<std::int64_t> extents);

/// Whether it reaches any operand's.
bool has_work(const Call& call, Span<std::int64_t> extents);

/// Throws if there are empty groups, and a reduction that has no value for one.
void check_groups(const Call& call, Span<std::int64_t> extents);

/// The axes that each operand may vary along in some run.
analysis::CallAxes axes_of_call(const Call& call);

/// Throws if an output has one value a group, but the text gives it one that may vary within the group.
void check_group_outputs(const Call& call);

/// The pairs of reductions that are quicker in one pass for this call.
rewrite::Merges merges_for(const Call& call);

}  // namespace scalarjit
