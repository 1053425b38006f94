#include "ir/rewriter.hpp"
#include "rewrite/rewrites.hpp"

namespace scalarjit::rewrite {

ir::Program round_in_place(const ir::Program& program) {
  ir::Rewriter rewriter(program);
  return rewriter.apply([&](ir::Id id) {
    const ir::Instruction& own = program[id];
    if (own.op != ir::Op::cast || own.type != DType::f32) return rewriter.copy(id);
    const ir::Instruction& narrow = program[own.inputs[0]];
    if (narrow.op != ir::Op::cast || narrow.type != DType::bf16 ||
        program[narrow.inputs[0]].type != DType::f32)
      return rewriter.copy(id);
    return rewriter.add(
        {.op = ir::Op::call, .inputs = {rewriter(narrow.inputs[0])}, .name = "sj_round_to_bfloat16"});
  });
}

}  // namespace scalarjit::rewrite
