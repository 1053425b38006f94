#include "fusion/loops.hpp"

#include <bit>
#include <map>

#include "core/dtype.hpp"
#include "core/kinds.hpp"
#include "fusion/append.hpp"
#include "ir/types.hpp"

namespace scalarjit::fusion {
namespace {

using ir::Id;
using ir::Op;

/// A sum in sequence loses accuracy with its length, which an extreme does not.
constexpr std::int64_t most_terms_of_sum = 128;
constexpr std::int64_t most_terms_of_extreme = 4096;
/// Fewer threads than this leave much of a GPU idle.
constexpr double least_results = 1 << 16;
/// A loop pays where each byte of the inputs serves this many terms, since those can stay in registers.
constexpr double least_reuse = 4;

bool is_extreme(const ir::Instruction& reduction) {
  return lex::Token{.text = reduction.name}.is_any(
      {"reduce_min", "reduce_max", "reduce_argmin", "reduce_argmax"});
}

bool can_loop(const Graph& graph, const Node& node) {
  const std::uint32_t axes = node.axes & long_axes(node.extents);
  if (node.sort != Node::Sort::collective || !std::has_single_bit(axes) || (axes & graph.dynamic_axes) != 0)
    return false;
  const ir::Instruction& reduction = node.program[node.collective()];
  const bool is_sum = lex::Token{.text = reduction.name}.is_any({"reduce_sum", "reduce_prod", "reduce_mean"});
  const std::int64_t terms = node.extents[std::countr_zero(axes)];
  const auto is_flat_index = [](const ir::Instruction& own) {
    return own.op == Op::index && own.number == ir::flat_index;
  };
  return terms > 0 &&
         terms <= (is_sum                  ? most_terms_of_sum
                   : is_extreme(reduction) ? most_terms_of_extreme
                                           : 0) &&
         !is_complex(reduction.type.value_or(DType::c64)) &&
         std::ranges::none_of(node.program.code, is_flat_index);
}

/// What a loop carries, besides its round.
struct Accumulator {
  Id value = ir::none;
  Id position = ir::none;
};

Id first_value(ir::Builder& builder, std::string_view name, DType type) {
  if (name == "reduce_prod") return builder.cast(builder.integer(1, DType::i32), type);
  if (!name.ends_with("min") && !name.ends_with("max"))
    return builder.cast(builder.integer(0, DType::i32), type);
  if (is_integer(type))
    return builder.add({.op = Op::call, .name = name.ends_with("min") ? "highest" : "lowest", .type = type});
  const Id infinity = builder.add({.op = Op::constant, .name = "INFINITY", .type = DType::f32});
  return builder.cast(
      name.ends_with("min") ? infinity : builder.add({.op = Op::unary, .inputs = {infinity}, .name = "-"}),
      type);
}

Accumulator next_values(ir::Builder& builder, std::string_view name, Accumulator old, Id term, Id round) {
  if (name == "reduce_min" || name == "reduce_max")
    return {builder.add(
        {.op = Op::call, .inputs = {old.value, term}, .name = name == "reduce_min" ? "minimum" : "maximum"})};
  if (old.position == ir::none)
    return {add_binary(builder, old.value, name == "reduce_prod" ? "*" : "+", term)};
  // The first of equal values wins, and so does the first NaN.
  const Id stays =
      add_binary(builder, add_binary(builder, old.value, name == "reduce_argmin" ? "<=" : ">=", term), "|",
                 add_binary(builder, old.value, "!=", old.value));
  return {builder.add({.op = Op::select, .inputs = {stays, old.value, term}}),
          builder.add({.op = Op::select, .inputs = {stays, old.position, round}})};
}

}  // namespace

void choose_loops(Graph& graph) {
  // For each tensor, the bytes in memory that it is made from, if nothing but loops lies between.
  std::vector<std::map<int, double>> sources(graph.tensors.size());
  for (Node& node : graph.nodes) {
    std::map<int, double> own;
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      const View& view = node.operands[k];
      if (!is_read(node.kind(k))) continue;
      if (sources[view.tensor].empty()) own[view.tensor] = graph.bytes_of(view);
      own.insert(sources[view.tensor].begin(), sources[view.tensor].end());
    }
    if (graph.may_loop && can_loop(graph, node)) {
      double bytes = 0;
      for (const auto& [tensor, each] : own) bytes += each;
      const double terms = reach_of(StridedShape::row_major(node.extents));
      if (reach_of(position_along(node.extents, ~node.axes)) >= least_results &&
          terms * sizeof(float) >= least_reuse * bytes)
        node.sort = Node::Sort::loop;
    }
    for (std::size_t k = 0; k < node.operands.size() && node.may_repeat(); ++k) {
      if (is_written(node.kind(k))) sources[node.operands[k].tensor] = own;
    }
  }
}

Id add_loop(ir::Builder& builder, const Node& node, const std::function<Id(Id)>& term) {
  const ir::Instruction& reduction = node.program[node.collective()];
  const bool finds_position = reduction.name.starts_with("reduce_arg");
  const DType type = ir::promoted(
      node.program[finds_position ? reduction.inputs[0] : node.collective()].type.value_or(DType::f32));
  const Id zero = builder.integer(0, DType::i32);
  const Id count =
      builder.integer(StridedShape::row_major(keeping(node.extents, node.axes)).count(), DType::i32);
  const Id start = first_value(builder, reduction.name, type);

  const Id outer = builder.scope;
  const Id loop = builder.scope = builder.add({.op = Op::loop});
  const Id round = builder.add({.op = Op::carry, .inputs = {zero}, .label = "k"});
  const Accumulator old{
      builder.add({.op = Op::carry, .inputs = {start}, .label = "value"}),
      finds_position ? builder.add({.op = Op::carry, .inputs = {zero}, .label = "position"}) : ir::none};
  builder.close(loop, builder.add({.op = Op::test, .inputs = {add_binary(builder, round, "<", count)}}));
  const Accumulator next = next_values(builder, reduction.name, old, builder.cast(term(round), type), round);
  builder.close(round, add_binary(builder, round, "+", builder.integer(1, DType::i32)));
  builder.close(old.value, next.value);
  if (finds_position) builder.close(old.position, next.position);
  builder.scope = outer;

  const Id result =
      builder.add({.op = Op::after, .inputs = {loop, finds_position ? old.position : old.value}});
  if (finds_position) return builder.cast(result, DType::i64);
  return reduction.name == "reduce_mean" ? add_binary(builder, result, "/", count) : result;
}

}  // namespace scalarjit::fusion
