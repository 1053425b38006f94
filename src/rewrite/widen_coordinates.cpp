#include "ir/rewriter.hpp"
#include "rewrite/rewrites.hpp"

namespace scalarjit::rewrite {
namespace {

using ir::Id;
using ir::Op;

bool may_overflow(const ir::Instruction& own) {
  return own.type == DType::i32 && (own.op == Op::binary || own.op == Op::unary) &&
         lex::Token{.text = own.name}.is_any({"+", "-", "*", "<<"});
}

/// Whether it has the same value when its inputs have more bits.
bool may_widen(const ir::Instruction& own) {
  if (own.type != DType::i32 && own.type != DType::i64) return false;
  if (own.op == Op::call)
    return lex::Token{.text = own.name}.is_any({"min", "max", "minimum", "maximum", "sign", "abs", "clamp",
                                                "wrap", "reflect", "floor_div", "floor_mod"});
  return own.op == Op::unary || own.op == Op::binary || own.op == Op::join ||
         (own.op == Op::cast && own.type == DType::i64);
}

}  // namespace

ir::Program widen_coordinates(const ir::Program& program) {
  std::vector<bool> is_coordinate(program.size());
  for (Id id = program.size(); id-- > 0;) {
    const ir::Instruction& own = program[id];
    // A hash may count on shifts that lose bits, and masks them itself.
    const bool masks = own.is(Op::binary, "&") || own.is(Op::binary, ">>");
    is_coordinate[id] = own.op == Op::place || (is_coordinate[id] && may_widen(own) && !masks);
    if (!is_coordinate[id]) continue;
    for (const Id input : own.inputs) is_coordinate[input] = true;
  }

  ir::Rewriter rewriter(program);
  std::vector<Id> wide(program.size(), ir::none);  // The value's twin, if it needs one.
  return rewriter.apply([&](Id id) {
    const ir::Instruction& own = program[id];
    if (!is_coordinate[id]) return rewriter.copy(id);
    ir::Instruction twin = rewriter.translated(id);
    for (std::size_t k = 0; k < twin.inputs.size(); ++k) {
      if (wide[own.inputs[k]] != ir::none) twin.inputs[k] = wide[own.inputs[k]];
    }
    if (own.op == Op::place) return rewriter.add(std::move(twin));
    if (may_overflow(own)) twin.inputs[0] = rewriter.cast(twin.inputs[0], DType::i64);
    if (twin.inputs != rewriter.translated(id).inputs) {
      twin.type = DType::i64;
      wide[id] = rewriter.add(std::move(twin));
    }
    return rewriter.copy(id);
  });
}

}  // namespace scalarjit::rewrite
