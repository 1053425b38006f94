#include "analysis/widening.hpp"

#include <algorithm>

#include "core/dtype.hpp"
#include "core/kinds.hpp"
#include "ir/builtins.hpp"

namespace scalarjit::analysis {
namespace {

/// Whether an instruction would turn a half among its inputs into a float before anything else.
bool takes_value_alone(const ir::Program& program, const ir::Instruction& own) {
  const std::optional<DType> type = own.op == ir::Op::output ? program.operands[own.number].type : own.type;
  if (!type || *type == DType::f16 || is_pair(*type) || is_complex(*type)) return false;
  switch (own.op) {
    case ir::Op::unary:
    case ir::Op::binary:
    case ir::Op::select:
    case ir::Op::join:
    case ir::Op::output: return true;
    case ir::Op::cast: return own.number == 0;
    case ir::Op::scan:
    case ir::Op::reduce: return own.opaque == ir::none;
    case ir::Op::call:
      return own.name != "bit_cast" && ir::builtin(own.name).header != ir::Header::half_intrinsics;
    default: return false;
  }
}

/// Whether an output's value is rounded only once on its way through a float, and is no half that it copies.
bool rounds_once(const ir::Program& program, const ir::Instruction& output) {
  const ir::Instruction& value = program[output.inputs[0]];
  return value.op == ir::Op::cast && program[value.inputs[0]].type == DType::f32;
}

}  // namespace

bool may_widen(const ir::Program& program, int operand) {
  if (program.opaque_text || program.operands[operand].type != DType::f16) return false;
  const auto is_element = [&](ir::Id id) {
    return id != ir::none && program[id].op == ir::Op::element && program[id].number == operand;
  };
  bool is_stored = false;
  for (const ir::Instruction& own : program.code) {
    if (std::ranges::any_of(own.inputs, is_element) && !takes_value_alone(program, own)) return false;
    if (own.op != ir::Op::output || own.number != operand) continue;
    if (!rounds_once(program, own)) return false;
    is_stored = true;
  }
  return is_stored || !is_written(program.operands[operand].kind);
}

}  // namespace scalarjit::analysis
