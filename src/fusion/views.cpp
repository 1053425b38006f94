#include "fusion/views.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "core/kinds.hpp"

namespace scalarjit::fusion {
namespace {

/// An axis of more than one element, as one digit of a number in a mixed radix.
struct Digit {
  std::int64_t extent = 1;
  std::int64_t stride = 0;
  std::int64_t weight = 1;  ///< Its stride in row-major order.
};

/// The fastest first.
std::vector<Digit> digits_of(const StridedShape& shape) {
  std::vector<Digit> digits;
  digits.reserve(shape.rank());
  std::int64_t weight = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape.extent(axis) <= 1) continue;
    digits.push_back({shape.extent(axis), shape.stride(axis), weight});
    weight *= shape.extent(axis);
  }
  return digits;
}

/// The fewest digits that give the same map.
std::vector<Digit> merged_digits_of(const StridedShape& shape) {
  std::vector<Digit> digits = digits_of(shape);
  std::size_t count = 0;
  for (const Digit& digit : digits) {
    if (count > 0 && digit.stride == digits[count - 1].stride * digits[count - 1].extent) {
      digits[count - 1].extent *= digit.extent;
    } else {
      digits[count++] = digit;
    }
  }
  digits.resize(count);
  return digits;
}

std::int64_t digit_at(std::int64_t position, const Digit& digit) {
  return position / digit.weight % digit.extent;
}

/// A split that ends an axis of the view where it would carry out of this digit.
Composition split_at_carry(const StridedShape& view, const Digit& digit) {
  for (int axis = 0; axis < view.rank() && view.rank() < max_rank; ++axis) {
    const std::int64_t step = std::abs(view.stride(axis));
    const std::int64_t whole = digit.extent * digit.weight;
    if (step == 0 || step >= whole || whole % step != 0) continue;
    if (view.extent(axis) > whole / step && view.extent(axis) % (whole / step) == 0)
      return AxisSplit{axis, whole / step};
  }
  return {};
}

/// An axis that two views share, with its weight in the domain of each.
struct SharedDigit {
  std::int64_t extent = 1;
  std::int64_t first = 0;
  std::int64_t second = 0;
};

/// Pairs digits off, the fastest first, and cuts one where the other is shorter. It takes them from the
/// lists.
bool pair_off(std::vector<Digit>& first, std::vector<Digit>& second, std::vector<SharedDigit>& shared) {
  while (!first.empty() && !second.empty()) {
    const std::int64_t extent = std::min(first[0].extent, second[0].extent);
    if (first[0].stride != second[0].stride || first[0].extent % extent != 0 ||
        second[0].extent % extent != 0)
      return false;
    shared.push_back({extent, first[0].weight, second[0].weight});
    for (std::vector<Digit>* digits : {&first, &second}) {
      Digit& rest = digits->front();
      rest = {rest.extent / extent, rest.stride * extent, rest.weight * extent};
      if (rest.extent == 1) digits->erase(digits->begin());
    }
  }
  return true;
}

/// Leaves those along which the position changes, by rising stride, and gives the others.
std::vector<Digit> take_repeating(std::vector<Digit>& digits) {
  std::ranges::stable_sort(digits, {}, [](const Digit& digit) { return std::abs(digit.stride); });
  const auto end = std::ranges::find_if(digits, [](const Digit& digit) { return digit.stride != 0; });
  std::vector<Digit> repeating(digits.begin(), end);
  digits.erase(digits.begin(), end);
  return repeating;
}

}  // namespace

std::uint32_t long_axes(Span<std::int64_t> extents) {
  std::uint32_t axes = 0;
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    axes |= extents[axis] != 1 ? bit(std::int64_t(axis)) : 0;
  return axes;
}

std::uint32_t moving_axes(const StridedShape& shape) {
  std::uint32_t axes = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) axes |= shape.strides()[axis] != 0 ? bit(axis) : 0;
  return axes & long_axes(shape.extents());
}

double reach_of(const StridedShape& shape) {
  double reach = 1;
  for (int axis = 0; axis < shape.rank(); ++axis)
    reach *= shape.strides()[axis] != 0 ? static_cast<double>(shape.extents()[axis]) : 1;
  return reach;
}

Extents keeping(Span<std::int64_t> extents, std::uint32_t axes) {
  Extents kept(extents.begin(), extents.end());
  for (int axis = 0; axis < std::ssize(kept); ++axis) {
    if (!has_bit(axes, axis)) kept[axis] = 1;
  }
  return kept;
}

StridedShape position_along(Span<std::int64_t> extents, std::uint32_t axes) {
  Extents strides(extents.size());
  std::int64_t count = 1;
  for (int axis = static_cast<int>(extents.size()) - 1; axis >= 0; --axis) {
    if (has_bit(axes, axis) && extents[axis] != 1)
      strides[axis] = std::exchange(count, count * std::max<std::int64_t>(extents[axis], 1));
  }
  return {extents, strides};
}

StridedShape split(const StridedShape& shape, AxisSplit where) {
  Extents extents = extents_of(shape);
  Extents strides(shape.strides().begin(), shape.strides().end());
  extents.insert(extents.begin() + where.axis, extents[where.axis] / where.inner);
  extents[where.axis + 1] = where.inner;
  strides.insert(strides.begin() + where.axis, strides[where.axis] * where.inner);
  return {extents, strides, shape.offset()};
}

// A step along an axis of the view adds a number to the position. So long as no sum carries from one digit of
// the layout into the next, each digit is a linear function of the view's coordinates.
Composition compose(const StridedShape& layout, const StridedShape& view) {
  Extents strides(view.rank());
  std::int64_t offset = layout.offset();
  for (const Digit& digit : merged_digits_of(layout)) {
    std::int64_t highest = digit_at(view.lowest(), digit);
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (view.extent(axis) <= 1) continue;
      const std::int64_t step = digit_at(std::abs(view.stride(axis)), digit);
      highest += step * (view.extent(axis) - 1);
      strides[axis] += (view.stride(axis) < 0 ? -step : step) * digit.stride;
    }
    if (highest >= digit.extent) return split_at_carry(view, digit);
    offset += digit_at(view.offset(), digit) * digit.stride;
  }
  return StridedShape(view.extents(), strides, offset);
}

std::optional<StridedShape> layout_giving(const StridedShape& wanted, const StridedShape& view,
                                          std::int64_t count) {
  if (view.count() != count || count == 0 || view.lowest() != 0 || !view.is_dense()) return {};
  StridedShape layout = wanted;
  std::vector<int> order(view.rank());
  std::iota(order.begin(), order.end(), 0);
  for (const int axis : order) {
    if (view.stride(axis) < 0) layout = layout.flip(axis);
  }
  std::ranges::stable_sort(order, std::greater(), [&](int axis) { return std::abs(view.stride(axis)); });
  return layout.permute(order);
}

std::optional<std::pair<StridedShape, StridedShape>> align(const StridedShape& first,
                                                           const StridedShape& second) {
  std::vector<Digit> own = digits_of(first);
  std::vector<Digit> other = digits_of(second);
  std::vector<Digit> own_repeats = take_repeating(own);
  std::vector<Digit> other_repeats = take_repeating(other);
  std::vector<SharedDigit> shared;
  if (first.offset() != second.offset() || !pair_off(own, other, shared) || !own.empty() || !other.empty() ||
      !pair_off(own_repeats, other_repeats, shared) || !other_repeats.empty())
    return {};
  for (const Digit& digit : own_repeats) shared.push_back({digit.extent, digit.weight, 0});
  if (shared.size() > max_rank) return {};

  std::ranges::sort(shared, std::greater(), &SharedDigit::first);
  Extents extents;
  Extents strides;
  for (const SharedDigit& digit : shared) {
    extents.push_back(digit.extent);
    strides.push_back(digit.second);
  }
  return std::pair(StridedShape::row_major(extents), StridedShape(extents, strides));
}

StridedShape dense_in_order(Span<std::int64_t> extents, Span<std::int64_t> strides) {
  // Of axes that are alike, the last is the fastest.
  std::vector<int> axes(extents.size());
  std::iota(axes.rbegin(), axes.rend(), 0);
  std::ranges::stable_sort(axes, {}, [&](int axis) { return std::abs(strides[axis]); });
  Extents dense(axes.size());
  std::int64_t count = 1;
  for (const int axis : axes) {
    if (extents[axis] > 1) dense[axis] = std::exchange(count, count * extents[axis]);
  }
  return {extents, dense};
}

}  // namespace scalarjit::fusion
