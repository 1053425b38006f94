#include "scalarjit/strided_shape.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace scalarjit {
namespace {

int checked_rank(std::size_t rank) {
  if (rank > max_rank) fail(ErrorCode::limit, "rank {} is past the limit of {}", rank, max_rank);
  return static_cast<int>(rank);
}

int checked_axis(int axis, int rank) {
  if (axis < -rank || axis >= rank) fail(ErrorCode::shape, "there is no axis {} at rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

/// a * b + c, refused unless it stays addressable in bytes.
std::int64_t position(std::int64_t a, std::int64_t b, std::int64_t c = 0) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result) ||
      result > max_position || result < -max_position) {
    fail(ErrorCode::limit,
         "a size, stride or offset overflows 64-bit addresses: {} * {} + {} is past the limit of 2^57", a, b,
         c);
  }
  return result;
}

}  // namespace

StridedShape::StridedShape(Span<std::int64_t> extents, Span<std::int64_t> strides, std::int64_t offset)
    : rank_(checked_rank(extents.size())), offset_(offset) {
  if (strides.size() != extents.size()) {
    fail(ErrorCode::shape, "shape {} needs {} strides, but got {}", tuple_text(extents), rank_,
         tuple_text(strides));
  }
  std::copy(extents.begin(), extents.end(), extents_.begin());
  std::copy(strides.begin(), strides.end(), strides_.begin());
  measure();
}

StridedShape StridedShape::row_major(Span<std::int64_t> extents) {
  Values strides{};
  std::int64_t stride = 1;
  for (int axis = checked_rank(extents.size()) - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride = position(stride, std::max<std::int64_t>(extents[axis], 1));
  }
  return {extents, {strides.data(), extents.size()}};
}

StridedShape& StridedShape::measure() {
  count_ = 1;
  for (const std::int64_t extent : extents()) {
    if (extent < 0) fail(ErrorCode::shape, "shape {} has a negative extent", tuple_text(extents()));
    if (extent == 0) count_ = 0;
  }
  lowest_ = highest_ = position(offset_, 1);
  for (int axis = 0; axis < rank_ && count_ != 0; ++axis) {
    count_ = position(count_, extents_[axis]);
    std::int64_t& end = strides_[axis] < 0 ? lowest_ : highest_;
    end = position(extents_[axis] - 1, strides_[axis], end);
  }
  return *this;
}

std::int64_t StridedShape::extent(int axis) const { return extents_[checked_axis(axis, rank_)]; }

std::int64_t StridedShape::stride(int axis) const { return strides_[checked_axis(axis, rank_)]; }

bool StridedShape::is_row_major() const {
  std::int64_t expected = 1;
  for (int axis = rank_ - 1; axis >= 0 && count_ != 0; --axis) {
    if (extents_[axis] != 1 && strides_[axis] != expected) return false;
    expected *= extents_[axis];
  }
  return true;
}

bool StridedShape::is_dense() const {
  // Each step of the chain must be the stride of some axis, and no axis can serve twice.
  for (std::int64_t covered = 1; covered < count_;) {
    int axis = 0;
    while (axis < rank_ && (extents_[axis] == 1 || std::abs(strides_[axis]) != covered)) ++axis;
    if (axis == rank_) return false;
    covered *= extents_[axis];
  }
  return true;
}

StridedShape StridedShape::slice(int axis, std::int64_t start, std::int64_t stop, std::int64_t step) const {
  axis = checked_axis(axis, rank_);
  if (step < 1) fail(ErrorCode::shape, "a slice's step must be at least 1, not {}; flip reverses", step);
  if (start < 0 || start > stop || stop > extents_[axis]) {
    fail(ErrorCode::shape, "slice [{}, {}) does not lie in axis {} of extent {}", start, stop, axis,
         extents_[axis]);
  }
  StridedShape result = *this;
  const std::int64_t extent = start == stop ? 0 : (stop - start - 1) / step + 1;
  result.extents_[axis] = extent;
  if (extent > 0) result.offset_ = position(start, strides_[axis], offset_);
  if (extent > 1) result.strides_[axis] = position(strides_[axis], step);
  return result.measure();
}

StridedShape StridedShape::index(int axis, std::int64_t position) const {
  axis = checked_axis(axis, rank_);
  if (position < 0 || position >= extents_[axis]) {
    fail(ErrorCode::shape, "index {} does not lie in axis {} of extent {}", position, axis, extents_[axis]);
  }
  StridedShape result = slice(axis, position, position + 1);
  std::shift_left(result.extents_.begin() + axis, result.extents_.end(), 1);
  std::shift_left(result.strides_.begin() + axis, result.strides_.end(), 1);
  --result.rank_;
  return result;
}

StridedShape StridedShape::flip(int axis) const {
  axis = checked_axis(axis, rank_);
  StridedShape result = *this;
  if (extents_[axis] > 1) {
    result.offset_ = position(extents_[axis] - 1, strides_[axis], offset_);
    result.strides_[axis] = -strides_[axis];
  }
  return result.measure();
}

StridedShape StridedShape::permute(Span<int> order) const {
  if (std::cmp_not_equal(order.size(), rank_)) {
    fail(ErrorCode::shape, "a permutation at rank {0} needs {0} axes, but got {1}", rank_, order.size());
  }
  StridedShape result = *this;
  std::array<bool, max_rank> used{};
  for (int to = 0; to < rank_; ++to) {
    const int from = checked_axis(order[to], rank_);
    if (std::exchange(used[from], true)) fail(ErrorCode::shape, "a permutation names axis {} twice", from);
    result.extents_[to] = extents_[from];
    result.strides_[to] = strides_[from];
  }
  return result;
}

StridedShape StridedShape::broadcast(Span<std::int64_t> extents) const {
  const int added = checked_rank(extents.size()) - rank_;
  Values strides{};
  for (int axis = 0; axis < rank_; ++axis) {
    if (added < 0 || (extents_[axis] != 1 && extents_[axis] != extents[axis + added])) {
      fail(ErrorCode::shape, "shape {} does not broadcast to {}", tuple_text(this->extents()),
           tuple_text(extents));
    }
    if (extents_[axis] == extents[axis + added]) strides[axis + added] = strides_[axis];
  }
  return {extents, {strides.data(), extents.size()}, offset_};
}

StridedShape StridedShape::repeat(int axis, std::int64_t count) const {
  axis = checked_axis(axis, rank_);
  if (extents_[axis] != 1) {
    fail(ErrorCode::shape, "only an axis of length 1 repeats, and axis {} has {}", axis, extents_[axis]);
  }
  StridedShape result = *this;
  result.extents_[axis] = count;
  result.strides_[axis] = 0;
  return result.measure();
}

StridedShape StridedShape::view(Span<std::int64_t> extents) const {
  const int rank = checked_rank(extents.size());
  Values wanted{};
  std::copy(extents.begin(), extents.end(), wanted.begin());
  if (auto* open = std::find(wanted.begin(), wanted.end(), -1); open != wanted.end()) {
    *open = 1;
    const std::int64_t rest = row_major({wanted.data(), extents.size()}).count();
    if (rest == 0) fail(ErrorCode::shape, "the -1 in {} could be any extent", tuple_text(extents));
    *open = count_ / rest;
  }
  StridedShape result = row_major({wanted.data(), extents.size()});
  if (result.count_ != count_) {
    fail(ErrorCode::shape, "cannot view {} elements as {}", count_, tuple_text(extents));
  }
  result.offset_ = offset_;

  // Deal out our elements from the fastest axis on. `left` of them follow each other at `stride`.
  std::int64_t left = 1;
  std::int64_t stride = 1;
  for (int to = rank - 1, from = rank_ - 1; to >= 0 && count_ != 0; --to) {
    for (; left % wanted[to] != 0; --from) {
      if (extents_[from] == 1) continue;
      if (left == 1) stride = strides_[from];
      if (strides_[from] != left * stride) {
        fail(ErrorCode::shape, "cannot view {} as {} without a copy", to_string(*this), tuple_text(extents));
      }
      left *= extents_[from];
    }
    result.strides_[to] = stride;
    stride *= wanted[to];
    left /= wanted[to];
  }
  return result.measure();
}

bool StridedShape::operator==(const StridedShape& other) const {
  if (rank_ != other.rank_ || offset_ != other.offset_) return false;
  for (int axis = 0; axis < rank_; ++axis) {
    if (extents_[axis] != other.extents_[axis]) return false;
    if (extents_[axis] != 1 && strides_[axis] != other.strides_[axis]) return false;
  }
  return true;
}

}  // namespace scalarjit
