#pragma once

#include <algorithm>
#include <cstdint>

#include "scalarjit/span.hpp"
#include "scalarjit/strided_shape.hpp"

// Whether strided views share a byte. The answer is exact unless it is `undecided`, and nothing allocates.

namespace scalarjit {

enum class Overlaps : std::uint8_t { no, yes, undecided };

/// The question is NP-hard. Views cut from one array take a handful of steps, and this many a few
/// milliseconds.
inline constexpr int overlap_budget = 1 << 16;

/// The bytes of a view. It borrows its extents and strides, which must be those of a valid StridedShape.
struct Footprint {
  std::uintptr_t origin = 0;  ///< The address of element (0, 0, ...).
  int element_size = 1;
  Span<std::int64_t> extents{};
  Span<std::int64_t> strides{};
};

inline bool has_no_elements(Span<std::int64_t> extents) { return std::ranges::count(extents, 0) > 0; }

/// Whether two coordinates name the same element.
Overlaps overlaps_itself(const StridedShape& shape, int budget = overlap_budget);

Overlaps overlaps(const Footprint& first, const Footprint& second, int budget = overlap_budget);

/// Whether the same coordinates name the same bytes.
bool is_same_view(const Footprint& first, const Footprint& second);

}  // namespace scalarjit
