#include "ir/rewriter.hpp"
#include "rewrite/rewrites.hpp"

namespace scalarjit::rewrite {
namespace {

/// Opaque text may ask for any of them.
std::shared_ptr<const ir::OpaqueText> with_all_axes(ir::OpaqueText text, int rank) {
  for (ir::Opaque& piece : text.pieces) {
    for (ir::Inputs* inputs : {&piece.reach, &piece.direct}) {
      if (inputs->uses_any_axis)
        inputs->coordinates |= static_cast<std::uint32_t>((std::uint64_t{1} << rank) - 1);
      inputs->uses_any_axis = false;
    }
  }
  return std::make_shared<const ir::OpaqueText>(std::move(text));
}

}  // namespace

ir::Program resolve_axes(const ir::Program& program, int rank) {
  using ir::Id;
  using ir::Op;
  ir::Program model = ir::Builder(program).finish();
  if (program.opaque_text) model.opaque_text = with_all_axes(*program.opaque_text, rank);
  ir::Rewriter rewriter(program, model);
  return rewriter.apply([&](Id id) {
    if (program[id].op != Op::coordinate) return rewriter.copy(id);
    const Id axis = rewriter.cast(rewriter(program[id].inputs[0]), DType::i64);
    // As with `extent`, an axis that is not there gives 0.
    Id found = rewriter.integer(0, DType::i64);
    for (int number = -rank; number < rank; ++number) {
      const Id matches = rewriter.add(
          {.op = Op::binary, .inputs = {axis, rewriter.integer(number, DType::i64)}, .name = "=="});
      const std::optional<std::int64_t> known = rewriter.program().integer(matches);
      if (known == 0) continue;
      const Id index = rewriter.add({.op = Op::index, .number = (number + rank) % rank});
      found = known ? index : rewriter.add({.op = Op::select, .inputs = {matches, index, found}});
    }
    return found;
  });
}

}  // namespace scalarjit::rewrite
