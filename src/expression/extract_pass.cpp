#include "expression/extract_pass.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"

namespace scalarjit {

bool can_extract_passes(const Expression& whole) {
  return !whole.program.opaque_text && !whole.effects.needs_every_element &&
         std::ranges::all_of(whole.kinds, is_ordinary);
}

std::shared_ptr<const Expression> extract_pass(const Expression& whole, std::size_t pass,
                                               std::uint32_t stored) {
  const ir::Program& program = whole.program;
  ir::Program model = ir::Builder(program).finish();
  for (std::size_t k = 0; k < model.operands.size(); ++k) {
    if (!has_bit(stored, k)) model.operands[k].kind = OperandKind::in;
  }
  std::map<ir::Id, int> operand_of;  // For each reduction so far.
  for (std::size_t number = 0; number <= pass; ++number) {
    for (const ir::Id id : whole.passes[number].reductions) {
      operand_of[id] = static_cast<int>(model.operands.size());
      model.operands.push_back({fmt::format("sj_result{}", operand_of.size() - 1),
                                number < pass ? OperandKind::in : OperandKind::out, program[id].type});
    }
  }

  ir::Rewriter rewriter(program, model);
  auto part = std::make_shared<Expression>(whole);
  part->program = rewriter.apply([&](ir::Id id) {
    const ir::Instruction& own = program[id];
    if (own.op == ir::Op::output && !has_bit(stored, own.number)) return ir::none;
    if (own.op != ir::Op::reduce) return rewriter.copy(id);
    if (!operand_of.contains(id))
      return rewriter.add({.op = ir::Op::construct, .type = own.type});  // Nothing needs it.
    const int operand = operand_of[id];
    if (model.operands[operand].kind == OperandKind::in)
      return rewriter.add({.op = ir::Op::element, .number = operand});
    const ir::Id result = rewriter.copy(id);
    rewriter.add({.op = ir::Op::output, .inputs = {result}, .number = operand});
    return result;
  });
  part->untyped = nullptr;
  part->is_extracted_pass = true;
  part->variant += fmt::format("pass {} stores {}", pass, stored);
  analyze(*part);
  return part;
}

}  // namespace scalarjit
