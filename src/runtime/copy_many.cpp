#include <algorithm>
#include <array>
#include <vector>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "runtime/batch_call.hpp"
#include "runtime/copy_kernel.hpp"
#include "scalarjit/copy.hpp"

namespace scalarjit {
namespace {

using ExtentVector = std::vector<std::int64_t>;
/// A destination and its source.
using CopyPair = std::array<TensorView, 2>;

enum class Join : std::uint8_t { concat, stack };

void copy_pairs(Span<CopyPair> pairs, Stream stream) {
  std::vector<ItemView> items;
  items.reserve(pairs.size());
  for (const CopyPair& pair : pairs) {
    warn_if_imaginary_is_lost(pair[0].dtype, pair[1].dtype);
    items.push_back({pair});
  }
  call_batch({copy_expression()}, immortal<BatchCache>(), items, stream);
}

int axis_within(int axis, int rank) {
  if (axis < -rank || axis >= rank)
    fail(ErrorCode::shape, "axis {} is not an axis of a tensor of rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

/// The extents of the whole that these views or layouts make.
template <class Part>
ExtentVector joined_extents(Join join, Span<Part> parts, int axis) {
  if (parts.empty())
    fail(ErrorCode::invalid_argument, "the list of tensors is empty, but needs at least one");
  const Span<std::int64_t> first = parts[0].shape.extents();
  axis = axis_within(axis, parts[0].shape.rank() + (join == Join::stack ? 1 : 0));
  ExtentVector whole(first.begin(), first.end());
  std::int64_t length = 0;
  for (std::size_t number = 0; number < parts.size(); ++number) {
    const StridedShape& shape = parts[number].shape;
    if (join == Join::concat && shape.rank() == std::ssize(whole)) whole[axis] = shape.extent(axis);
    if (!std::ranges::equal(shape.extents(), whole)) {
      fail(ErrorCode::shape, "item {}: its shape is {} and item 0's is {}, but they must be the same{}",
           number, tuple_text(shape.extents()), tuple_text(first),
           join == Join::concat ? fmt::format(" except on axis {}", axis) : "");
    }
    length += join == Join::concat ? whole[axis] : 1;
    if (length > max_position) fail(ErrorCode::limit, "item {}: axis {} grows past 2^57", number, axis);
  }
  if (join == Join::stack) whole.insert(whole.begin() + axis, 0);
  whole[axis] = length;
  return whole;
}

template <class Part>
Layout joined_layout(Join join, Span<Part> parts, int axis) {
  const ExtentVector extents = joined_extents(join, parts, axis);
  for (std::size_t number = 1; number < parts.size(); ++number) {
    if (parts[number].dtype == parts[0].dtype) continue;
    fail(ErrorCode::type, "item {}: it is {} and item 0 is {}; to convert, give a destination", number,
         name_of(parts[number].dtype), name_of(parts[0].dtype));
  }
  return {parts[0].dtype, StridedShape::row_major(extents)};
}

/// Each part's place in the whole, and then the part.
std::vector<CopyPair> places_of(Join join, const TensorView& whole, Span<TensorView> parts, int axis) {
  const ExtentVector extents = joined_extents(join, parts, axis);
  if (!std::ranges::equal(whole.shape.extents(), extents)) {
    fail(ErrorCode::shape, "the {} parts together have shape {}, but the whole has {}", parts.size(),
         tuple_text(extents), tuple_text(whole.shape.extents()));
  }
  std::vector<CopyPair> pairs;
  pairs.reserve(parts.size());
  std::int64_t start = 0;
  for (const TensorView& part : parts) {
    const std::int64_t stop = start + (join == Join::concat ? part.shape.extent(axis) : 1);
    pairs.push_back({join == Join::concat ? whole.slice(axis, start, stop) : whole.index(axis, start), part});
    start = stop;
  }
  return pairs;
}

DeviceTensor join_into_new(Join join, Span<TensorView> sources, int axis, Stream stream) {
  const Layout layout = joined_layout(join, sources, axis);
  DeviceTensor result = DeviceTensor::empty(sources[0].device, layout, stream);
  copy_pairs(places_of(join, result, sources, axis), stream);
  return result;
}

}  // namespace

void copy_all(Span<TensorView> destinations, Span<TensorView> sources, Stream stream) {
  if (destinations.size() != sources.size()) {
    fail(ErrorCode::invalid_argument, "there are {} destination(s) and {} source(s), but they must pair up",
         destinations.size(), sources.size());
  }
  std::vector<CopyPair> pairs;
  pairs.reserve(sources.size());
  for (std::size_t number = 0; number < sources.size(); ++number)
    pairs.push_back({destinations[number], sources[number]});
  copy_pairs(pairs, stream);
}

DeviceTensor concat(Span<TensorView> sources, int axis, Stream stream) {
  return join_into_new(Join::concat, sources, axis, stream);
}

DeviceTensor stack(Span<TensorView> sources, int axis, Stream stream) {
  return join_into_new(Join::stack, sources, axis, stream);
}

std::vector<DeviceTensor> split_copy(const TensorView& source, Span<std::int64_t> sizes, int axis,
                                     Stream stream) {
  axis = axis_within(axis, source.shape.rank());
  ExtentVector extents(source.shape.extents().begin(), source.shape.extents().end());
  std::int64_t left = extents[axis];
  const auto fits = [&](std::int64_t size) { return size >= 0 && (left -= size) >= 0; };
  if (!std::ranges::all_of(sizes, fits) || left != 0) {
    fail(ErrorCode::shape, "the sizes {} must be 0 or more and add up to {}, the extent of axis {}",
         tuple_text(sizes), extents[axis], axis);
  }
  std::vector<DeviceTensor> parts;
  for (const std::int64_t size : sizes) {
    extents[axis] = size;
    parts.push_back(
        DeviceTensor::empty(source.device, {source.dtype, StridedShape::row_major(extents)}, stream));
  }
  if (!parts.empty())
    split_copy_out(std::vector<TensorView>(parts.begin(), parts.end()), source, axis, stream);
  return parts;
}

void concat_out(const TensorView& destination, Span<TensorView> sources, int axis, Stream stream) {
  copy_pairs(places_of(Join::concat, destination, sources, axis), stream);
}

void stack_out(const TensorView& destination, Span<TensorView> sources, int axis, Stream stream) {
  copy_pairs(places_of(Join::stack, destination, sources, axis), stream);
}

void split_copy_out(Span<TensorView> destinations, const TensorView& source, int axis, Stream stream) {
  std::vector<CopyPair> pairs = places_of(Join::concat, source, destinations, axis);
  for (CopyPair& pair : pairs) std::swap(pair[0], pair[1]);
  copy_pairs(pairs, stream);
}

Layout concat_layout(Span<Layout> sources, int axis) { return joined_layout(Join::concat, sources, axis); }

Layout stack_layout(Span<Layout> sources, int axis) { return joined_layout(Join::stack, sources, axis); }

}  // namespace scalarjit
