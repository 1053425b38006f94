#include "analysis/variation.hpp"
#include "ir/rewriter.hpp"
#include "rewrite/rewrites.hpp"

namespace scalarjit::rewrite {
namespace {

using ir::Id;
using ir::Op;

/// Whether it is one of the terms of a softmax's sum, so that the quotient is from 0 to 1.
bool is_term_of(const ir::Program& program, Id dividend, Id sum) {
  const auto uncast = [&](Id id) { return program[id].op == Op::cast ? program[id].inputs[0] : id; };
  const ir::Instruction& power = program[dividend];
  if (!program[sum].is(Op::reduce, "sj_sum_of_exp") ||
      (!power.is(Op::call, "exp") && !power.is(Op::call, "expf")) || power.inputs.size() != 1)
    return false;
  const ir::Instruction& difference = program[power.inputs[0]];
  if (!difference.is(Op::binary, "-")) return false;
  const Id value = uncast(program[sum].inputs[0]);
  const ir::Instruction& top = program[uncast(difference.inputs[1])];
  return uncast(difference.inputs[0]) == value && top.is(Op::reduce, "reduce_max") &&
         top.opaque == ir::none && uncast(top.inputs[0]) == value;
}

}  // namespace

ir::Program share_reciprocals(const ir::Program& program) {
  const std::vector<ir::Inputs> inputs = analysis::inputs_of(program);
  // The compiler sees to a constant. In a loop, a value may be uniform and still change.
  const auto is_shared = [&](Id id) {
    return inputs[id].is_uniform() && (inputs[id].uses_results || inputs[id].scalars != 0) &&
           program[id].scope == ir::none;
  };
  ir::Rewriter rewriter(program);
  return rewriter.apply([&](Id id) {
    const ir::Instruction& own = program[id];
    if (!own.is(Op::binary, "/") || own.type != DType::f32 || inputs[own.inputs[0]].is_uniform() ||
        !is_shared(own.inputs[1]))
      return rewriter.copy(id);
    const Id dividend = rewriter.cast(rewriter(own.inputs[0]), DType::f32);
    const Id divisor = rewriter.cast(rewriter(own.inputs[1]), DType::f32);
    const Id reciprocal = rewriter.add({.op = Op::call, .inputs = {divisor}, .name = "sj_reciprocal"});
    rewriter.label(reciprocal, "reciprocal");
    return rewriter.add(
        {.op = Op::call,
         .inputs = {dividend, divisor, reciprocal},
         .name = is_term_of(program, own.inputs[0], own.inputs[1]) ? "sj_share" : "sj_quotient"});
  });
}

}  // namespace scalarjit::rewrite
