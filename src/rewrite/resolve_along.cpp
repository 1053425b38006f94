#include "ir/rewriter.hpp"
#include "rewrite/rewrites.hpp"

namespace scalarjit::rewrite {

ir::Program resolve_along(const ir::Program& program, const analysis::CallAxes& call) {
  const bool differ = collected_axes(program, call).differ;
  ir::Rewriter rewriter(program);
  return rewriter.apply([&](ir::Id id) {
    ir::Instruction own = rewriter.translated(id);
    if (is_collective(own.op)) own.along = {differ ? axes_of(own, call) : 0};
    return rewriter.add(std::move(own));
  });
}

}  // namespace scalarjit::rewrite
