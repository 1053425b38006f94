#include "analysis/effects.hpp"

#include "analysis/variation.hpp"
#include "core/kinds.hpp"
#include "ir/slice.hpp"

namespace scalarjit::analysis {

Effects effects_of(const ir::Program& program) {
  using ir::Op;
  const auto kinds_have = [&](auto test) {
    return std::ranges::any_of(program.operands, test, &ir::Operand::kind);
  };
  Effects effects{.is_harmless = !kinds_have(is_raw),
                  .is_repeatable = !kinds_have(is_raw),
                  .takes_any_values = !kinds_have(is_raw) && !kinds_have(is_indexed)};
  const ir::Slice live = live_code(program);
  std::vector<ir::Id> terms;
  for (ir::Id id = 0; id < program.size(); ++id) {
    const ir::Instruction& own = program[id];
    if (!live[id]) continue;
    const bool has_effect = ir::has_effect(program, own);
    const bool may_be_upset = own.opaque != ir::none || own.op == Op::loop || may_trap(program, own) ||
                              (has_effect && own.op != Op::store);
    effects.is_harmless &= !may_be_upset && !is_collective(own.op);
    effects.takes_any_values &= !may_be_upset;
    effects.is_repeatable &= !has_effect;
    effects.needs_every_element |= has_effect;
    if (is_collective(own.op)) terms.push_back(id);
  }
  // Only the last pass reports a coordinate that is out of range, so it must see every element that another
  // does.
  const std::uint32_t reduced = all_inputs(program, slice_of(program, terms)).operands;
  for (int k = 0; k < std::ssize(program.operands); ++k)
    effects.needs_every_element |= has_bit(reduced, k) && is_indexed(program.operands[k].kind);
  return effects;
}

}  // namespace scalarjit::analysis
