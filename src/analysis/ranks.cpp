#include "analysis/ranks.hpp"

#include <tuple>

namespace scalarjit::analysis {

std::vector<RankNeeded> ranks_needed(const ir::Program& program) {
  constexpr std::int64_t past_any_rank = 1000;
  std::vector<RankNeeded> needs;
  const auto add = [&](const ir::Instruction& own, std::int64_t rank, bool is_exact) {
    const RankNeeded need{static_cast<int>(own.number), static_cast<int>(rank), is_exact, own.where};
    const auto key = [](const RankNeeded& each) {
      return std::tuple(each.operand, each.rank, each.is_exact);
    };
    if (std::ranges::count(needs, key(need), key) == 0) needs.push_back(need);
  };
  for (const ir::Instruction& own : program.code) {
    if (own.is(ir::Op::place, "(")) add(own, std::ssize(own.inputs), true);
    const bool takes_axis = own.op == ir::Op::extent || own.op == ir::Op::coordinate;
    if (const std::optional<std::int64_t> axis = takes_axis ? program.integer(own.inputs[0]) : std::nullopt)
      add(own, *axis < 0 ? -std::max(*axis, -past_any_rank) : std::min(*axis, past_any_rank) + 1, false);
  }
  return needs;
}

}  // namespace scalarjit::analysis
