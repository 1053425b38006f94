#include "ir/rewriter.hpp"
#include "rewrite/rewrites.hpp"

namespace scalarjit::rewrite {

ir::Program with_types(const ir::Program& program, std::span<const std::optional<DType>> types) {
  ir::Program model = ir::Builder(program).finish();
  for (std::size_t k = 0; k < types.size(); ++k) model.operands[k].type = types[k];
  ir::Rewriter rewriter(program, model);
  return rewriter.apply([&](ir::Id id) { return rewriter.copy(id); });
}

}  // namespace scalarjit::rewrite
