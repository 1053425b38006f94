#include "core/dtype.hpp"
#include "ir/rewriter.hpp"
#include "ir/types.hpp"
#include "rewrite/rewrites.hpp"

namespace scalarjit::rewrite {
namespace {

using ir::Id;
using ir::none;
using ir::Op;

bool is_real(std::optional<DType> type) { return type == DType::f32 || type == DType::f64; }

/// The value before any casts that only widen it.
Id unwidened(const ir::Program& program, Id id) {
  while (program[id].op == Op::cast && is_real(program[id].type)) {
    const DType from = program[program[id].inputs[0]].type.value_or(DType::f64);
    if (ir::promoted(from) != DType::f32) break;
    id = program[id].inputs[0];
  }
  return id;
}

/// The `v` of `v - reduction(v)`, in floats, or else `none`.
Id centred_value(const ir::Program& program, Id difference, std::string_view reduction) {
  const ir::Instruction& own = program[difference];
  if (!own.is(Op::binary, "-") || !is_real(own.type)) return none;
  const Id value = unwidened(program, own.inputs[0]);
  Id centre = unwidened(program, own.inputs[1]);
  // A maximum loses nothing in the type of its values.
  if (reduction == "reduce_max" && program[centre].op == Op::cast &&
      program[centre].type == program[value].type)
    centre = program[centre].inputs[0];
  const ir::Instruction& result = program[centre];
  const bool is_own = result.is(Op::reduce, reduction) && result.opaque == none && is_real(result.type) &&
                      unwidened(program, result.inputs[0]) == value;
  return is_own && result.type == own.type ? own.inputs[0] : none;
}

}  // namespace

ir::Program merge_passes(const ir::Program& program, Merges merges) {
  ir::Rewriter rewriter(program);
  return rewriter.apply([&](Id id) {
    const ir::Instruction& own = program[id];
    if (own.op != Op::reduce || own.opaque != none || !own.type) return rewriter.copy(id);
    const ir::Instruction& term = program[own.inputs[0]];
    const bool is_exp = (term.is(Op::call, "exp") || term.is(Op::call, "expf")) && term.inputs.size() == 1;
    const bool is_square = term.is(Op::binary, "*") && term.inputs[0] == term.inputs[1];
    const bool is_softmax = merges.softmax && own.name == "reduce_sum" && is_exp;
    const bool is_variance = merges.moments && own.name == "reduce_mean" && is_square;
    const Id value = is_softmax || is_variance
                         ? centred_value(program, term.inputs[0], is_softmax ? "reduce_max" : "reduce_mean")
                         : none;
    if (value == none || program[term.inputs[0]].type != own.type) return rewriter.copy(id);
    return rewriter.add({.op = Op::reduce,
                         .inputs = {rewriter.cast(rewriter(value), *own.type)},
                         .name = is_softmax ? "sj_sum_of_exp" : "reduce_var"});
  });
}

}  // namespace scalarjit::rewrite
