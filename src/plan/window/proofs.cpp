#include "plan/window/proofs.hpp"

#include "ir/dump.hpp"
#include "ir/rewriter.hpp"
#include "plan/common/traffic.hpp"
#include "plan/window/window.hpp"

namespace scalarjit {
namespace {

using ir::Id;
using ir::Op;

bool is_sure_to_be_inside(const Problem& problem, const ir::Instruction& place,
                          analysis::Integers& integers) {
  const StridedShape& shape = table_in(problem, place.number).shape;
  for (int axis = 0; axis < std::ssize(place.inputs); ++axis) {
    const std::int64_t limit = place.name == "[" ? shape.count() : shape.extent(axis);
    if (!integers.range(place.inputs[axis]).is_within({0, real(limit - 1)})) return false;
  }
  return true;
}

bool is_in_loop(const ir::Program& program, Id id) {
  while (id != ir::none && program[id].op != Op::loop) id = program[id].scope;
  return id != ir::none;
}

}  // namespace

std::shared_ptr<const Expression> without_needless_checks(const Problem& problem) {
  // The CPU holds a pointer for each row, and none of its elements.
  constexpr std::size_t most_cpu_lookups = 64;
  const bool is_cpu = problem.machine.is_cpu;
  const ir::Program program = is_cpu ? unrolled_program(problem) : problem.expression->program;
  analysis::Integers integers = integers_of(problem, program);
  ir::Rewriter rewriter(program);
  auto proven = std::make_shared<Expression>(*problem.expression);
  proven->program = rewriter.apply([&](Id id) {
    const ir::Instruction& own = program[id];
    if (const auto loop = own.op == Op::test ? analysis::counted_loop(program, own.scope) : std::nullopt)
      integers.assume_test_passed(*loop);
    // Outside loops, a GPU does better to move rows.
    const bool only_reads = own.op >= Op::contains && own.op <= Op::load_or_zero &&
                            program.operands[program.table_of(id)].kind == OperandKind::indexed;
    if (!only_reads || !(is_cpu || is_in_loop(program, id)) ||
        !is_sure_to_be_inside(problem, program[own.inputs[0]], integers))
      return rewriter.copy(id);
    if (own.op == Op::contains) return rewriter.truth(true);
    return rewriter.add({.op = Op::load, .inputs = {rewriter(own.inputs[0])}, .number = ir::sure_load});
  });
  proven->untyped = nullptr;
  proven->variant += dump(proven->program);
  analyze(*proven);
  if (is_cpu) proven->lookups = analysis::find_lookups(proven->program, most_cpu_lookups);
  // A prepared op's plain kernel shares the statement, and so must agree on its parameters.
  proven->uses = problem.expression->uses;
  proven->lookups.positioned = problem.expression->lookups.positioned;
  return proven;
}

}  // namespace scalarjit
