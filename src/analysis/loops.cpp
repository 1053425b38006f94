#include "analysis/loops.hpp"

#include <algorithm>
#include <cmath>

namespace scalarjit::analysis {

double CountedLoop::rounds(double distance) const {
  const double steps = distance / static_cast<double>(step);
  return std::max(0.0, reaches_bound ? std::floor(steps) + 1 : std::ceil(steps));
}

std::optional<CountedLoop> counted_loop(const ir::Program& program, ir::Id loop) {
  using ir::Op;
  constexpr std::int64_t longest_step = 1 << 20;
  ir::Id condition = program[program[loop].inputs[0]].inputs[0];
  const bool may_leave_early =
      program[condition].op == Op::join && program.integer(program[condition].inputs[2]) == 0;
  if (may_leave_early) condition = program[condition].inputs[1];
  const ir::Instruction& test = program[condition];
  if (test.op != Op::binary || !lex::Token{.text = test.name}.is_any({"<", "<=", ">", ">="})) return {};

  const ir::Id counter = test.inputs[0];
  if (program[counter].op != Op::carry || program[counter].scope != loop) return {};
  const ir::Instruction& next = program[program[counter].inputs[1]];
  if ((!next.is(Op::binary, "+") && !next.is(Op::binary, "-")) || next.inputs[0] != counter) return {};
  const std::int64_t size = program.integer(next.inputs[1]).value_or(0);
  if (size == 0 || size < -longest_step || size > longest_step) return {};
  const std::int64_t step = next.name == "+" ? size : -size;
  if ((step > 0) != test.name.starts_with('<')) return {};
  return CountedLoop{counter, program[counter].inputs[0], test.inputs[1],
                     step,    test.name.ends_with('='),   may_leave_early};
}

}  // namespace scalarjit::analysis
