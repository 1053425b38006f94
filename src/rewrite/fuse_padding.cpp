#include <map>

#include "core/dtype.hpp"
#include "ir/rewriter.hpp"
#include "rewrite/rewrites.hpp"

namespace scalarjit::rewrite {
namespace {

using ir::Id;
using ir::Op;

bool is_zero(const ir::Program& program, Id id) {
  return program.integer(id) == 0 ||
         (program[id].op == Op::constant &&
          lex::Token{.text = program[id].name}.is_any({"0.f", "0.0f", "0.0", "0."}));
}

bool is_padding(const ir::Program& program, const ir::Instruction& join) {
  if (join.op != Op::join) return false;
  const ir::Instruction& test = program[program[join.inputs[0]].inputs[0]];
  const ir::Instruction& load = program[join.inputs[1]];
  return test.op == Op::contains && load.op == Op::load && load.inputs == test.inputs &&
         load.scope == join.inputs[0] && is_pure(program, load) && load.type != DType::f8e8m0 &&
         is_zero(program, join.inputs[2]);
}

}  // namespace

ir::Program fuse_padding(const ir::Program& program) {
  std::vector<int> other_users(program.size());
  std::vector<bool> is_padded(program.size());
  for (const ir::Instruction& own : program.code) {
    if (is_padding(program, own)) is_padded[own.inputs[1]] = true;
    for (const Id input : own.inputs) other_users[input] += is_padding(program, own) ? 0 : 1;
  }
  std::map<Id, Id> loads;  // For each join that has become one.
  ir::Rewriter rewriter(program);
  return rewriter.apply([&](Id id) {
    const ir::Instruction& own = program[id];
    if (is_padded[id] && other_users[id] == 0) return ir::none;
    // A narrow float that meets the zero as a float, only to be rounded again, stays as it is.
    if (own.op == Op::cast && own.type && is_narrow_float(*own.type) && loads.contains(own.inputs[0]) &&
        own.type == program[program[own.inputs[0]].inputs[1]].type)
      return loads[own.inputs[0]];
    if (!is_padding(program, own) || !own.type) return rewriter.copy(id);
    loads[id] =
        rewriter.add({.op = Op::load_or_zero, .inputs = {rewriter(program[own.inputs[1]].inputs[0])}});
    return rewriter.cast(loads[id], *own.type);
  });
}

}  // namespace scalarjit::rewrite
