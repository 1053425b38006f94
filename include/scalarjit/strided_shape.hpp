#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>

#include "scalarjit/export.h"
#include "scalarjit/span.hpp"

namespace scalarjit {

inline constexpr int max_rank = 32;

/// Where a tensor's elements lie: element (i0, i1, ...) is at offset + i0 * stride(0) + i1 * stride(1) + ...
/// Strides and the offset count elements, and strides may be negative or zero. A negative axis counts from
/// the end. A StridedShape is a plain value that never allocates.
class SCALARJIT_API StridedShape {
 public:
  /// Rank 0: one element.
  StridedShape() = default;
  /// Row-major, as in {4, 8}. It takes no initializer_list, which would read {{4}, {2}} as two extents.
  template <std::integral... Extents>
  StridedShape(Extents... extents) : StridedShape(row_major({static_cast<std::int64_t>(extents)...})) {}
  /// Throws if an extent is negative, or if the count or the reach overflows 64 bits.
  StridedShape(Span<std::int64_t> extents, Span<std::int64_t> strides, std::int64_t offset = 0);
  [[nodiscard]] static StridedShape row_major(Span<std::int64_t> extents);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] Span<std::int64_t> extents() const { return {extents_.data(), static_cast<size_t>(rank_)}; }
  [[nodiscard]] Span<std::int64_t> strides() const { return {strides_.data(), static_cast<size_t>(rank_)}; }
  [[nodiscard]] std::int64_t extent(int axis) const;
  [[nodiscard]] std::int64_t stride(int axis) const;
  [[nodiscard]] std::int64_t offset() const { return offset_; }
  /// The number of elements.
  [[nodiscard]] std::int64_t count() const { return count_; }
  /// The positions of the lowest and the highest element. Both are the offset if the shape is empty.
  [[nodiscard]] std::int64_t lowest() const { return lowest_; }
  [[nodiscard]] std::int64_t highest() const { return highest_; }

  /// Whether the elements are contiguous, with the last axis fastest.
  [[nodiscard]] bool is_row_major() const;
  /// Whether the elements fill one block exactly once, in any order and direction of the axes.
  [[nodiscard]] bool is_dense() const;

  /// Every step-th element of [start, stop), where 0 <= start <= stop <= extent and step >= 1.
  [[nodiscard]] StridedShape slice(int axis, std::int64_t start, std::int64_t stop,
                                   std::int64_t step = 1) const;
  /// Fixes one coordinate and drops its axis.
  [[nodiscard]] StridedShape index(int axis, std::int64_t position) const;
  [[nodiscard]] StridedShape flip(int axis) const;
  /// Axis k of the result is axis order[k] of this shape.
  [[nodiscard]] StridedShape permute(Span<int> order) const;
  /// Stretches to `extents` by NumPy's rules.
  [[nodiscard]] StridedShape broadcast(Span<std::int64_t> extents) const;
  /// Stretches an axis of length 1 to `count`.
  [[nodiscard]] StridedShape repeat(int axis, std::int64_t count) const;
  /// The same elements in the same row-major order under new extents, of which one may be -1.
  /// Throws if that would take a copy.
  [[nodiscard]] StridedShape view(Span<std::int64_t> extents) const;

  /// Whether the same coordinates name the same positions. Strides of axes of length 1 do not count.
  bool operator==(const StridedShape& other) const;

 private:
  using size_t = std::size_t;
  using Values = std::array<std::int64_t, max_rank>;

  /// Validates the extents, strides and offset, and derives the rest from them.
  StridedShape& measure();

  int rank_ = 0;
  std::int64_t offset_ = 0;
  std::int64_t count_ = 1;
  std::int64_t lowest_ = 0;
  std::int64_t highest_ = 0;
  Values extents_{};
  Values strides_{};
};

/// For example "(4, 8) with strides (1, 4) at offset 2".
[[nodiscard]] SCALARJIT_API std::string to_string(const StridedShape& shape);

}  // namespace scalarjit
