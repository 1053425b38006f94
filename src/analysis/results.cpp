#include "analysis/results.hpp"

#include "ir/types.hpp"

namespace scalarjit::analysis {

std::vector<std::optional<DType>> assigned_types(const ir::Program& program) {
  std::vector<std::optional<DType>> types(program.operands.size());
  const auto add = [&](ir::Id target, std::optional<DType> type) {
    const ir::Op op = program[target].op;
    if (!type || (op != ir::Op::element && op != ir::Op::place)) return;
    std::optional<DType>& own = types[program[target].number];
    own = own && own != type ? ir::common_type(*own, *type) : *type;
  };
  for (const ir::Instruction& own : program.code) {
    if (own.op == ir::Op::cast && own.like != ir::none) add(own.like, program[own.inputs[0]].type);
    if (own.op == ir::Op::atomic) add(own.inputs[0], program[own.inputs.back()].type);
  }
  return types;
}

}  // namespace scalarjit::analysis
