#include "analysis/variation.hpp"

#include "core/kinds.hpp"

namespace scalarjit::analysis {
namespace {

using ir::Id;
using ir::Op;

/// What an instruction names itself, apart from its inputs.
ir::Inputs own_inputs(const ir::Program& program, Id id) {
  const ir::Instruction& own = program[id];
  if (own.opaque != ir::none) {
    ir::Inputs reach = program.opaque_of(id).reach;
    reach.operands &= static_cast<std::uint32_t>((std::uint64_t{1} << program.operands.size()) - 1);
    return reach;
  }
  switch (own.op) {
    case Op::element:
    case Op::place:
    case Op::output: return {.operands = bit(own.number)};
    case Op::scalar: return {.scalars = bit(own.number)};
    case Op::index:
      return own.number == ir::flat_index ? ir::Inputs{.uses_flat_index = true}
                                          : ir::Inputs{.coordinates = bit(own.number)};
    case Op::coordinate: return {.uses_any_axis = true};
    case Op::size:
    case Op::extent:
      return own.number == ir::whole_call ? ir::Inputs{.uses_extents = true}
                                          : ir::Inputs{.operands = bit(own.number)};
    case Op::load:
    case Op::load_or_zero: return {.tables = bit(program.table_of(id))};
    case Op::atomic:
    case Op::update: return {.is_erratic = true};
    default: return {};
  }
}

}  // namespace

std::vector<ir::Inputs> inputs_of(const ir::Program& program) {
  std::vector<ir::Inputs> found(program.size());
  // What a loop carries reaches earlier instructions, so it may take several sweeps.
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (Id id = 0; id < program.size(); ++id) {
      ir::Inputs own{.uses_results = true, .is_erratic = program[id].op == Op::scan};
      if (!is_collective(program[id].op)) {
        own = own_inputs(program, id);
        for (const Id input : program[id].inputs) own |= found[input];
      }
      has_grown |= own != found[id];
      found[id] = own;
    }
  }
  return found;
}

std::vector<ir::Inputs> inputs_of_outputs(const ir::Program& program) {
  const std::vector<ir::Inputs> inputs = inputs_of(program);
  std::vector<ir::Inputs> outputs(program.operands.size());
  for (Id id = 0; id < program.size(); ++id) {
    if (program[id].op == Op::output) outputs[program[id].number] = inputs[id];
    if (program[id].op == Op::opaque && program.opaque_of(id).assigns >= 0 &&
        program.opaque_of(id).assigns < std::ssize(outputs))
      outputs[program.opaque_of(id).assigns] = program.opaque_of(id).direct;
  }
  return outputs;
}

ir::Inputs all_inputs(const ir::Program& program, const std::vector<bool>& slice) {
  ir::Inputs all;
  for (Id id = 0; id < program.size(); ++id) {
    if (slice[id]) all |= own_inputs(program, id);
  }
  return all;
}

}  // namespace scalarjit::analysis
