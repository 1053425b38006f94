#include "gradient/linearity.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "core/kinds.hpp"

namespace scalarjit::gradient {
namespace {

using ir::Id;
using ir::Op;

/// Each takes shuffles of its own, so more would cost as much as the pass.
constexpr std::size_t most_sums = 3;

/// For each value up to `last`, how many passes must end before it is known.
std::vector<int> passes_before(const ir::Program& program, Id last) {
  std::vector<int> passes(last + 1);
  for (Id id = 0; id <= last; ++id) {
    const ir::Instruction& own = program[id];
    if (own.scope != ir::none) passes[id] = passes[own.scope];
    for (const Id input : own.inputs) passes[id] = std::max(passes[id], input < id ? passes[input] : 0);
    if (is_collective(own.op)) ++passes[id];
  }
  return passes;
}

/// Bit k is set for each input that a sum of the operation's values passes on to.
unsigned linear_inputs(const ir::Program& program, Id id, const std::function<bool(Id)>& varies) {
  const ir::Instruction& own = program[id];
  const auto has_its_type = [&](Id input) { return !varies(input) || program[input].type == own.type; };
  if (!std::ranges::all_of(own.inputs, has_its_type)) return 0;
  if (own.is(Op::unary, "-")) return 0b01;
  if (own.is(Op::call, "fma")) return varies(own.inputs[0]) ? (varies(own.inputs[1]) ? 0 : 0b101) : 0b110;
  if (own.is(Op::binary, "+") || own.is(Op::binary, "-")) return 0b11;
  if ((own.is(Op::binary, "*") || own.is(Op::binary, "/")) && !varies(own.inputs[1])) return 0b01;
  return own.is(Op::binary, "*") && !varies(own.inputs[0]) ? 0b10 : 0;
}

}  // namespace

Id sum_by_linearity(ir::Builder& builder, Id term, const std::function<bool(Id)>& varies,
                    const std::function<Id(Id)>& plain_sum) {
  const std::vector<int> passes = passes_before(builder.program(), term);
  std::set<Id> summed;
  const std::function<Id(Id)> sum = [&](Id id) {
    if (!varies(id)) return builder[id].type == builder[term].type ? plain_sum(id) : ir::none;
    if (passes[id] < passes[term])
      return summed.insert(id), summed.size() > most_sums ? ir::none : plain_sum(id);
    const unsigned linear = linear_inputs(builder.program(), id, varies);
    ir::Instruction own = builder[id];
    for (std::size_t k = 0; k < own.inputs.size(); ++k) {
      if (has_bit(linear, k) && (own.inputs[k] = sum(own.inputs[k])) == ir::none) return ir::none;
    }
    return linear == 0 ? ir::none : builder.add({.op = own.op, .inputs = own.inputs, .name = own.name});
  };
  return passes[term] == 0 ? ir::none : sum(term);
}

}  // namespace scalarjit::gradient
