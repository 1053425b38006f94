#include "program/graph_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cases/within.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "plan/overlap.hpp"

namespace scalarjit::program {
namespace {

using fusion::View;
using Sort = Operation::Sort;

int axis_from(std::int64_t number) {
  if (!std::in_range<int>(number)) fail(ErrorCode::shape, "there is no axis {}", number);
  return static_cast<int>(number);
}

void check_own_places(const StridedShape& shape) {
  if (overlaps_itself(shape) != Overlaps::no)
    fail(ErrorCode::overlap,
         "{} may overlap itself, but each element that is written needs a place of its own",
         to_string(shape));
}

/// The view functions of StridedShape.
StridedShape viewed(const StridedShape& shape, Sort sort, const fusion::Extents& numbers) {
  const auto at = [&](std::size_t k) {
    if (k >= numbers.size()) fail(ErrorCode::invalid_argument, "it has too few numbers");
    return numbers[k];
  };
  switch (sort) {
    case Sort::slice: return shape.slice(axis_from(at(0)), at(1), at(2), at(3));
    case Sort::index: return shape.index(axis_from(at(0)), at(1));
    case Sort::flip: return shape.flip(axis_from(at(0)));
    case Sort::repeat: return shape.repeat(axis_from(at(0)), at(1));
    case Sort::broadcast: return shape.broadcast(numbers);
    default: break;
  }
  std::vector<int> order(numbers.size());
  std::ranges::transform(numbers, order.begin(), axis_from);
  return shape.permute(order);
}

}  // namespace

void GraphBuilder::add(const Description& description, Span<std::int64_t> extents) {
  extents_ = extents;
  scalars_ = description.scalars;
  node_ = static_cast<int>(results_.size());
  graph.bakes = extents.empty();
  results_.push_back(
      within(description.name_of(node_), [&] { return results_for(description.nodes[node_]); }));
}

std::vector<View> GraphBuilder::results_for(const Operation& operation) {
  Views inputs;
  for (const auto [node, result] : operation.inputs) {
    if (node < 0 || node >= node_ || result < 0 || result >= std::ssize(results_[node]))
      fail(ErrorCode::invalid_argument, "it takes result {} of node {}, which has no such", result, node);
    inputs.push_back(results_[node][result]);
  }
  const auto only = [](const auto& list, std::size_t k = 0) -> const auto& {
    if (list.size() <= k) fail(ErrorCode::invalid_argument, "it lacks an argument");
    return list[k];
  };
  const fusion::Extents own = numbers(operation.numbers);
  const int argument = static_cast<int>(arguments.size());
  switch (operation.sort) {
    case Sort::input: {
      const Layout& given = arguments.emplace_back(Argument{node_, layout(only(operation.layouts))}).layout;
      return {graph.add_argument(given.dtype, argument, given.shape)};
    }
    case Sort::output: {
      const Layout given = layout_for(only(inputs), operation);
      arguments.push_back({node_, given, true});
      graph.add_copy(graph.add_argument(given.dtype, argument, given.shape), inputs[0], node_);
      return {};
    }
    case Sort::store: {
      const View stored = add_pinned(layout_for(only(inputs), operation));
      graph.add_copy(stored, inputs[0], node_);
      return {stored};
    }
    case Sort::update: return update(only(inputs), only(inputs, 1)), Views();
    case Sort::call:
      if (!operation.kernel) fail(ErrorCode::invalid_argument, "it has no kernel");
      return call(*operation.kernel, inputs, operation.options);
    case Sort::concat: return {concat(inputs, axis_from(only(own)))};
    case Sort::external: return external(inputs, operation);
    case Sort::reshape: return {reshape(only(inputs), own)};
    case Sort::as_strided: return {as_strided(only(inputs), layout(only(operation.layouts)).shape)};
    case Sort::pad: return {pad(only(inputs), own, only(operation.options.scalars))};
    default: return {{only(inputs).tensor, viewed(inputs[0].shape, operation.sort, own)}};
  }
}

std::int64_t GraphBuilder::number(Extent extent) const {
  if (extent.dynamic >= std::ssize(extents_))
    fail(ErrorCode::invalid_argument, "it has a dynamic extent of another fusion's");
  return extent.dynamic < 0 ? extent.value : extents_[extent.dynamic];
}

fusion::Extents GraphBuilder::numbers(const Extents& extents) const {
  fusion::Extents own;
  for (const Extent extent : extents) own.push_back(number(extent));
  return own;
}

Layout GraphBuilder::layout(const DynamicLayout& given) const {
  (void)size_of(given.dtype);
  const StridedShape dense = StridedShape::row_major(numbers(given.extents));
  const fusion::Extents strides = numbers(given.strides);
  return {given.dtype, {dense.extents(), strides.empty() ? dense.strides() : strides, number(given.offset)}};
}

fusion::ScalarSource GraphBuilder::scalar(const NodeScalar& given) const {
  if (given.dynamic >= scalars_) fail(ErrorCode::invalid_argument, "it has a scalar of another fusion's");
  return given.dynamic < 0 ? fusion::ScalarSource(given.value) : fusion::ScalarArgument{given.dynamic};
}

/// Where an operation is to put a value.
Layout GraphBuilder::layout_for(const View& value, const Operation& operation) const {
  if (operation.layouts.empty()) return {type_of(value), StridedShape::row_major(value.shape.extents())};
  const Layout given = layout(operation.layouts[0]);
  if (given.dtype != type_of(value))
    fail(ErrorCode::type, "the value is {}, but its layout is {}; convert it with a kernel",
         name_of(type_of(value)), name_of(given.dtype));
  if (!std::ranges::equal(given.shape.extents(), value.shape.extents()))
    fail(ErrorCode::shape, "the value has shape {}, but its layout has {}", tuple_text(value.shape.extents()),
         tuple_text(given.shape.extents()));
  check_own_places(given.shape);
  return given;
}

/// A temporary that starts at its lowest element.
View GraphBuilder::add_pinned(const Layout& own) {
  const StridedShape& shape = own.shape;
  const int tensor =
      graph.add_tensor(own.dtype, shape.count() == 0 ? 0 : shape.highest() - shape.lowest() + 1).tensor;
  graph.tensors[tensor].is_pinned = true;
  return {tensor, {shape.extents(), shape.strides(), shape.offset() - shape.lowest()}};
}

View GraphBuilder::reshape(const View& value, Span<std::int64_t> extents) {
  const StridedShape wanted = StridedShape::row_major(value.shape.extents()).view(extents);
  return as_strided(value, wanted);
}

/// Where strides cannot say it, it takes a copy, which is seldom ever made.
View GraphBuilder::as_strided(const View& value, const StridedShape& shape) {
  if (shape.count() == 0) return graph.add_tensor(type_of(value), shape.extents());
  if (shape.lowest() < 0 || shape.highest() >= value.shape.count())
    fail(ErrorCode::shape, "{} reaches outside the value's {} elements", to_string(shape),
         value.shape.count());
  const fusion::Composition composed = fusion::compose(value.shape, shape);
  if (const auto* own = std::get_if<StridedShape>(&composed)) return {value.tensor, *own};
  return {graph.copy_of(value, node_).tensor, shape};
}

View GraphBuilder::concat(const Views& parts, int axis) {
  if (parts.empty()) fail(ErrorCode::invalid_argument, "there is nothing to join");
  (void)parts[0].shape.extent(axis);
  if (axis < 0) axis += parts[0].shape.rank();
  fusion::Extents extents = fusion::extents_of(parts[0].shape);
  extents[axis] = 0;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    if (type_of(parts[k]) != type_of(parts[0]))
      fail(ErrorCode::type, "part {} is {}, but part 0 is {}; convert one with a kernel", k,
           name_of(type_of(parts[k])), name_of(type_of(parts[0])));
    fusion::Extents own = fusion::extents_of(parts[k].shape);
    if (own.size() == extents.size()) extents[axis] = own[axis] += extents[axis];
    if (own != extents || extents[axis] > max_position) {
      fail(ErrorCode::shape, "part {} has shape {} and part 0 has {}, but they may differ only along axis {}",
           k, tuple_text(parts[k].shape.extents()), tuple_text(parts[0].shape.extents()), axis);
    }
  }
  for (const View& part : parts) {
    if (part.shape.extent(axis) == extents[axis]) return part;
  }
  const View whole = graph.add_tensor(type_of(parts[0]), extents);
  std::int64_t start = 0;
  for (const View& part : parts) {
    graph.add_copy({whole.tensor, whole.shape.slice(axis, start, start + part.shape.extent(axis))}, part,
                   node_);
    start += part.shape.extent(axis);
  }
  return whole;
}

/// Along one axis it is a concatenation, which its readers can see through. Along more it is a lookup.
View GraphBuilder::pad(View value, const fusion::Extents& amounts, const NodeScalar& fill) {
  const int rank = value.shape.rank();
  if (std::ssize(amounts) != 2 * rank)
    fail(ErrorCode::shape, "it needs two amounts for each of the value's {} axes", rank);
  fusion::Extents before(rank);
  fusion::Extents extents(rank);
  std::vector<int> grown;
  std::string coordinates;
  for (int axis = 0; axis < rank; ++axis) {
    const std::int64_t start = std::max<std::int64_t>(-std::max(amounts[axis], -max_position), 0);
    value.shape = value.shape.slice(
        axis, start, value.shape.extent(axis) + std::min<std::int64_t>(amounts[rank + axis], 0));
    before[axis] = std::clamp<std::int64_t>(amounts[axis], 0, max_position);
    extents[axis] = before[axis] + value.shape.extent(axis) +
                    std::clamp<std::int64_t>(amounts[rank + axis], 0, max_position);
    if (extents[axis] > value.shape.extent(axis)) grown.push_back(axis);
    coordinates +=
        before[axis] == 0 ? fmt::format(", i{}", axis) : fmt::format(", i{} - {}", axis, before[axis]);
  }
  if (grown.empty()) return value;
  const KernelOptions kernel{.scalars = {type_of(value)}};
  NodeOptions options{{fill}, {type_of(value)}, extents};
  if (grown.size() > 1)
    return call(ScalarKernel(fmt::format("*x0 = x1.value_or(s0{})", coordinates), kernel), {value},
                options)[0];

  options.shape.emplace();
  const View filled = call(ScalarKernel("*x0 = s0", kernel), {}, options)[0];
  const int axis = grown[0];
  const StridedShape all = filled.shape.broadcast(extents);
  return concat({{filled.tensor, all.slice(axis, 0, before[axis])},
                 value,
                 {filled.tensor, all.slice(axis, before[axis] + value.shape.extent(axis), extents[axis])}},
                axis);
}

std::vector<View> GraphBuilder::external(const Views& inputs, const Operation& operation) {
  fusion::Node node{.sort = fusion::Node::Sort::whole, .program = {}, .operands = inputs, .origin = node_};
  for (const View& input : inputs) {
    graph.tensors[input.tensor].is_pinned = true;
    node.program.operands.push_back({"", OperandKind::in});
  }
  Views results;
  for (const DynamicLayout& given : operation.layouts) {
    node.operands.push_back(results.emplace_back(add_pinned(layout(given))));
    node.program.operands.push_back({"", OperandKind::out});
  }
  graph.add_node(std::move(node));
  return results;
}

void GraphBuilder::update(const View& input, const View& value) {
  const int number = graph.tensors[input.tensor].argument;
  if (number == fusion::no_number)
    fail(ErrorCode::invalid_argument, "only an input, or a view of one, can be updated");
  const DType dtype = type_of(input);
  (void)layout_for(value, {.layouts = {{dtype, input.shape}}});
  const auto footprint = [&](const StridedShape& shape) {
    return Footprint{static_cast<std::uintptr_t>(shape.offset() + 2 * max_position), 1, shape.extents(),
                     shape.strides()};
  };
  for (const StridedShape& earlier : arguments[number].updated) {
    if (overlaps(footprint(earlier), footprint(input.shape)) != Overlaps::no)
      fail(ErrorCode::overlap, "an earlier node updates some of the same elements");
  }
  arguments[number].updated.push_back(input.shape);
  // The last step reads only memory of its own, so it can wait for all who need the old values.
  const View own =
      graph.tensors[value.tensor].argument == fusion::no_number ? value : graph.copy_of(value, node_);
  const View to = graph.add_argument(dtype, number, input.shape);
  graph.tensors[to.tensor].overwrites = {input.tensor};
  graph.add_copy(to, own, node_);
}

GraphBuilder build_graph(const Description& description, Span<std::int64_t> extents) {
  GraphBuilder builder;
  for (std::size_t node = 0; node < description.nodes.size(); ++node) builder.add(description, extents);
  return builder;
}

}  // namespace scalarjit::program
