#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/axes.hpp"
#include "core/fail.hpp"
#include "core/text.hpp"
#include "scalarjit/options.hpp"
#include "scalarjit/span.hpp"
#include "scalarjit/strided_shape.hpp"

// The shape of a call, and of the outputs that are made for it. An Extent is a std::int64_t, or a tracer's
// symbolic integer with ==, <, abs and tuple_text.

namespace scalarjit {

/// An ordinary operand.
template <class Extent>
struct Shaped {
  std::size_t operand = 0;
  std::string_view name;
  bool is_output = false;
  Span<Extent> extents;
  Span<Extent> strides{};
  bool per_group = false;  ///< Whether it is an output that must have one value a group.
};

/// The shape that the operands stretch to together, less any output that may lack the reduced axes.
/// Mismatches show when each is stretched.
template <class Extent>
std::vector<Extent> common_extents(const std::vector<Shaped<Extent>>& operands) {
  std::size_t rank = 0;
  for (const Shaped<Extent>& own : operands) rank = std::max(rank, own.per_group ? 0 : own.extents.size());
  std::vector<Extent> extents(rank, 1);
  // Inputs come first, so that a mismatch is laid at an output's door.
  for (const bool outputs : {false, true}) {
    for (const Shaped<Extent>& own : operands) {
      if (own.is_output != outputs || own.per_group || (outputs && own.extents.size() < rank)) continue;
      const auto tail = extents.end() - std::ssize(own.extents);
      std::transform(
          own.extents.begin(), own.extents.end(), tail, tail,
          [](const Extent& extent, const Extent& common) { return common == 1 ? extent : common; });
    }
  }
  return extents;
}

template <class Extent>
void check_stretches(const Shaped<Extent>& input, const std::vector<Extent>& extents) {
  const Span<Extent> own = input.extents;
  const auto stretches = [](const Extent& from, const Extent& to) { return from == to || from == 1; };
  if (own.size() <= extents.size() &&
      std::equal(own.begin(), own.end(), extents.end() - std::ssize(own), stretches))
    return;
  fail_for(input.operand, ErrorCode::shape,
           "{} has shape {}, which does not broadcast to the call's shape {}", input.name, tuple_text(own),
           tuple_text(extents));
}

/// Bit k for each axis k that a list names. Throws if one is out of range or repeated.
template <class Extent>
std::uint32_t reduced_axes_of(Span<int> axes, const std::vector<Extent>& extents) {
  const auto rank = static_cast<int>(extents.size());
  if (std::ranges::count(axes, all_axes) > 0) {
    if (axes.size() > 1) fail(ErrorCode::shape, "reduce_axes has all the axes and more; give all_axes alone");
    return static_cast<std::uint32_t>((std::uint64_t{1} << rank) - 1);
  }
  std::uint32_t reduced = 0;
  for (const int axis : axes) {
    if (axis < -rank || axis >= rank) {
      fail(ErrorCode::shape, "reduce_axes has axis {}, but the call's shape {} has {}", axis,
           tuple_text(extents),
           rank == 0 ? "none; give all_axes" : fmt::format("the axes {} to {}", -rank, rank - 1));
    }
    const int own = axis < 0 ? axis + rank : axis;
    if ((reduced >> own & 1U) != 0) {
      fail(ErrorCode::shape, "reduce_axes names axis {} of the shape {} twice; give each axis once", own,
           tuple_text(extents));
    }
    reduced |= 1U << own;
  }
  return reduced;
}

/// The axes of a call, and those that each of its inputs has.
template <class Extent>
analysis::CallAxes axes_for(const ir::Program& program, std::uint32_t stated,
                            const std::vector<Shaped<Extent>>& operands, const std::vector<Extent>& extents) {
  const auto long_axes = [&](Span<Extent> own) {
    std::uint32_t axes = 0;
    for (std::size_t axis = 0; axis < own.size() && own.size() <= extents.size(); ++axis)
      axes |= own[axis] == 1 ? 0 : 1U << (axis + extents.size() - own.size());
    return axes;
  };
  analysis::CallAxes axes{static_cast<int>(extents.size()), stated,
                          std::vector<std::uint32_t>(program.operands.size())};
  axes.of_one = axes.all() & ~long_axes(extents);
  for (const Shaped<Extent>& own : operands) {
    if (!own.is_output) axes.of_operands[own.operand] = long_axes(own.extents);
  }
  return axes;
}

/// A dense array that is yet to be made.
template <class Extent>
struct NewShape {
  std::vector<Extent> extents;
  std::vector<int> order;  ///< Its axes as they lie in memory, slowest first.

  [[nodiscard]] bool is_that_of(const Shaped<Extent>& operand) const {
    return std::equal(extents.begin(), extents.end(), operand.extents.begin(), operand.extents.end());
  }

  /// With extent 1 on these axes, or else without them.
  [[nodiscard]] NewShape reduced(std::uint32_t axes, bool keeps_axes) const {
    const auto is_reduced = [&](std::size_t axis) { return (axes >> axis & 1U) != 0; };
    NewShape result;
    std::vector<int> places;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      places.push_back(static_cast<int>(result.extents.size()));
      if (keeps_axes || !is_reduced(axis)) result.extents.push_back(is_reduced(axis) ? 1 : extents[axis]);
    }
    for (const int axis : order) {
      if (keeps_axes || !is_reduced(axis)) result.order.push_back(places[axis]);
    }
    return result;
  }

  /// Takes the order of an input that has an element of its own for each of these. False for another.
  bool follow(const Shaped<Extent>& input) {
    using std::abs;
    if (input.is_output || !is_that_of(input)) return false;
    std::vector<int> moving = order;
    std::erase_if(moving, [&](int axis) { return extents[axis] == 1; });
    if (std::ranges::any_of(moving, [&](int axis) { return input.strides[axis] == 0; })) return false;
    std::vector<int> ranked = moving;
    std::ranges::stable_sort(ranked,
                             [&](int a, int b) { return abs(input.strides[b]) < abs(input.strides[a]); });
    for (std::size_t k = 0; k < moving.size(); ++k) order[moving[k]] = ranked[k];
    return true;
  }
};

/// The shape of a call on these operands, in the order of the first input that repeats no element of the
/// call's. Throws unless the inputs broadcast to it.
template <class Extent>
NewShape<Extent> infer_shape(const std::vector<Shaped<Extent>>& operands,
                             const std::optional<std::vector<Extent>>& stated) {
  NewShape<Extent> whole{stated ? *stated : common_extents(operands), {}};
  if (whole.extents.size() > max_rank)
    fail(ErrorCode::limit, "rank {} is past the limit of {}", whole.extents.size(), max_rank);
  whole.order.resize(whole.extents.size());
  std::iota(whole.order.begin(), whole.order.end(), 0);
  bool is_ordered = false;
  for (const Shaped<Extent>& own : operands) {
    if (!own.is_output) check_stretches(own, whole.extents);
    is_ordered = is_ordered || whole.follow(own);
  }
  return whole;
}

/// Throws unless an output has the call's shape or, if it is `per_group`, one value along these axes.
template <class Extent>
void check_output_shape(const Shaped<Extent>& output, const NewShape<Extent>& whole, std::uint32_t lacked) {
  const NewShape<Extent> with_ones = whole.reduced(output.per_group ? lacked : 0, true);
  const NewShape<Extent> without = whole.reduced(output.per_group ? lacked : 0, false);
  if (with_ones.is_that_of(output) || without.is_that_of(output)) return;
  fail_for(output.operand, ErrorCode::shape, "{} has shape {}, but must have {}{}", output.name,
           tuple_text(output.extents), tuple_text(with_ones.extents),
           output.per_group ? " or " + tuple_text(without.extents) : "");
}

}  // namespace scalarjit
