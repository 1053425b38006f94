#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "analysis/axes.hpp"
#include "ir/program.hpp"

// Each rewrite gives a new program, and has a file of its own. All but the first take a typed one.

namespace scalarjit::rewrite {

/// With these types for its operands. All that follows from those is then typed too.
ir::Program with_types(const ir::Program& program, std::span<const std::optional<DType>> types);

/// Turns each `index(axis)` into the indices of a call of that rank.
ir::Program resolve_axes(const ir::Program& program, int rank);

/// Drops `along` if all reductions and scans have the same axes in this call, and otherwise gives each its
/// own, counted from the start.
ir::Program resolve_along(const ir::Program& program, const analysis::CallAxes& call);

/// Works out coordinates in 64 bits wherever an `int` could overflow, so that none wraps back into range.
/// A variable that a loop changes keeps its own type.
ir::Program widen_coordinates(const ir::Program& program);

/// Turns `x.contains(...) ? x(...) : 0` into one load.
ir::Program fuse_padding(const ir::Program& program);

/// Makes atomic each store whose value comes from the element that it replaces, unless no two elements of the
/// call can meet there. Bit k of `long_axes` is set if axis k may have more than one element.
ir::Program make_updates_atomic(const ir::Program& program, std::uint32_t long_axes);

/// Writes out short loops that read tables, and several rounds at a time of longer ones. `rounds` has the
/// loops whose rounds are known. Nothing in the program is opaque.
ir::Program unroll_loops(const ir::Program& program, const std::map<ir::Id, std::int64_t>& rounds);

/// The pairs of reductions to do in one pass. That changes bits, as another order of a sum may.
struct Merges {
  bool softmax = false;  ///< A maximum, and then a sum of `exp(v - maximum)`.
  bool moments = false;  ///< A mean, and then a mean of squared distances from it.

  bool operator==(const Merges&) const = default;
};
ir::Program merge_passes(const ir::Program& program, Merges merges);

/// Divides floats by what is the same for a whole group by way of its reciprocal. No bit changes.
ir::Program share_reciprocals(const ir::Program& program);

/// Rounds a float to bf16 and widens it again in one step, as happens between fused nodes. No bit changes.
ir::Program round_in_place(const ir::Program& program);

}  // namespace scalarjit::rewrite
