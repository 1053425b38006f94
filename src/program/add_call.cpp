#include <algorithm>
#include <array>

#include "core/scalar.hpp"
#include "expression/specialize.hpp"
#include "plan/broadcast.hpp"
#include "plan/chain.hpp"
#include "plan/shapes.hpp"
#include "program/graph_builder.hpp"
#include "runtime/scalar_kernel.hpp"

// A kernel as a node: the types and shapes of its results, and its place in the graph.

namespace scalarjit::program {
namespace {

using fusion::View;

/// The types of all its operands, given those of the ones that are not `out`.
std::vector<DType> all_types(const Expression& expression, const std::vector<std::optional<DType>>& known,
                             Span<DType> stated) {
  const auto wanted = static_cast<std::size_t>(std::ranges::count(expression.kinds, OperandKind::out));
  if (!stated.empty() && stated.size() != wanted)
    fail(ErrorCode::invalid_argument, "the kernel has {} out operand(s), but there are {} type(s)", wanted,
         stated.size());
  const std::vector<std::optional<DType>> usual = stated.empty() ? default_types(expression, known) : known;
  std::vector<DType> types;
  const DType* next = stated.begin();
  for (std::size_t k = 0; k < known.size(); ++k) {
    const std::optional<DType> own = usual[k] || stated.empty() ? usual[k] : *next++;
    if (!own)
      fail_for(k, ErrorCode::type, "nothing says what type {} has; give the node dtypes",
               expression.name_of(k));
    types.push_back(*own);
  }
  return types;
}

/// For each operand, the axes that it lacks if it is a new result.
std::vector<std::uint32_t> lacked_by_results(const Expression& expression, const Domain& domain,
                                             const std::vector<Shaped<std::int64_t>>& given,
                                             const fusion::Extents& extents, Span<int> reduced) {
  const ir::Program& program = expression.program;
  const analysis::CallAxes axes =
      axes_for(program, reduced_axes_of(domain.reduce_axes, extents), given, extents);
  const std::uint32_t collected = collected_axes(program, axes).any;
  std::vector<std::uint32_t> lacked(expression.kinds.size());
  if (program.opaque_text) {
    for (std::size_t k = 0, result = 0; k < lacked.size(); ++k) {
      if (is_written(expression.kinds[k]) && std::ranges::count(reduced, result++) > 0) lacked[k] = collected;
    }
    return lacked;
  }
  const std::vector<std::uint32_t> varying = varying_axes(program, axes);
  const bool may_lack_any = expression.names_axes || !analysis::fits_one_kernel(program);
  for (ir::Id id = 0; id < program.size(); ++id) {
    const std::uint32_t own = collected & ~varying[id];
    if (program[id].op == ir::Op::output && (may_lack_any || (own == collected && !expression.scans)))
      lacked[program[id].number] = own;
  }
  return lacked;
}

bool may_fuse(const Call& call, const Tuning& tuning) {
  constexpr ir::Id most_instructions = 2000;
  const bool is_tuned = tuning.schedule || !tuning.tile.empty() || tuning.threads != 0;
  return can_decompose(call) && !has_many_results(call) && !call.batch_invariant && !is_tuned &&
         call.expression->program.size() <= most_instructions;
}

}  // namespace

std::vector<View> GraphBuilder::call(const ScalarKernel& kernel, const Views& inputs,
                                     const NodeOptions& options) {
  const ScalarKernel::State& state = ScalarKernel::State::of(kernel);
  const Expression& expression = *state.expression;
  const std::vector<OperandKind>& kinds = expression.kinds;
  if (const auto wanted = std::ssize(kinds) - std::ranges::count(kinds, OperandKind::out);
      wanted != std::ssize(inputs)) {
    fail(ErrorCode::invalid_argument,
         "the kernel takes {} value(s), one for each operand that is not out, but is given {}", wanted,
         inputs.size());
  }
  if (options.scalars.size() != expression.scalars.size())
    fail(ErrorCode::invalid_argument, "the kernel declares {} scalar(s), but is given {}",
         expression.scalars.size(), options.scalars.size());
  std::vector<fusion::ScalarSource> scalars;
  for (std::size_t k = 0; k < options.scalars.size(); ++k) {
    std::array<std::byte, sizeof(Scalar)> unused{};
    store_scalar(options.scalars[k].value, expression.program.scalars[k].name, expression.scalars[k],
                 unused.data());
    scalars.push_back(scalar(options.scalars[k]));
  }

  Views old(kinds.size());
  std::vector<std::optional<DType>> known(kinds.size());
  std::vector<Shaped<std::int64_t>> ordinary;
  for (std::size_t k = 0, next = 0; k < kinds.size(); ++k) {
    if (kinds[k] == OperandKind::out) continue;
    known[k] = type_of(old[k] = inputs[next++]);
    if (is_ordinary(kinds[k])) ordinary.push_back({k, expression.name_of(k), false, old[k].shape.extents()});
  }
  Domain domain = state.domain;
  if (options.shape) domain.extents = numbers(*options.shape);
  if (!domain.extents && ordinary.empty())
    fail(ErrorCode::shape, "no value gives the call a shape; give the node one");
  // An operand that is updated may lack the reduced axes.
  std::vector<Shaped<std::int64_t>> shaping = ordinary;
  for (Shaped<std::int64_t>& each : shaping) each.is_output = is_written(kinds[each.operand]);
  if (!domain.extents) domain.extents = common_extents(shaping);
  const fusion::Extents extents = *domain.extents;

  const std::vector<DType> types = all_types(expression, known, options.dtypes);
  const std::vector<std::uint32_t> lacked =
      lacked_by_results(expression, domain, ordinary, extents, options.reduced);
  std::vector<Layout> layouts;
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    const fusion::Extents own = kinds[k] == OperandKind::out ? fusion::keeping(extents, ~lacked[k])
                                                             : fusion::extents_of(old[k].shape);
    layouts.push_back({types[k], is_written(kinds[k]) ? StridedShape::row_major(own) : old[k].shape});
  }
  const Call checked = make_call(state.expression, layouts, {}, domain);
  const bool fuses = may_fuse(checked, state.tuning);
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    const StridedShape& shape = checked.operands[k].shape;
    if (kinds[k] == OperandKind::out) {
      if (!fuses) old[k] = graph.add_tensor(types[k], shape.extents());
    } else if (is_written(kinds[k])) {
      old[k] =
          reshape(fuses && is_ordinary(kinds[k]) ? old[k] : graph.copy_of(old[k], node_), shape.extents());
    } else if (fuses) {
      old[k].shape = shape;
    }
  }

  Views results = old;
  if (fuses) {
    fusion::Application text = application_of(checked);
    text.operands = old;
    text.scalars = std::move(scalars);
    text.origin = node_;
    const Views made = add_text(graph, text);
    std::ranges::transform(made, old, results.begin(), [](const View& own, const View& first) {
      return own.tensor == fusion::no_number ? first : own;
    });
  } else {
    domains_of_calls[node_] = domain;
    for (std::size_t k = 0; k < kinds.size(); ++k) graph.tensors[old[k].tensor].is_pinned |= is_raw(kinds[k]);
    graph.add_node({.sort = fusion::Node::Sort::whole,
                    .program = {.source = {}, .operands = expression.program.operands},
                    .extents = extents,
                    .operands = old,
                    .scalars = std::move(scalars),
                    .origin = node_});
  }
  Views written;
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    if (is_written(kinds[k])) written.push_back(reshape(results[k], layouts[k].shape.extents()));
  }
  return written;
}

}  // namespace scalarjit::program
