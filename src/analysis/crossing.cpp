#include "analysis/crossing.hpp"

#include <algorithm>

#include "ir/slice.hpp"

namespace scalarjit::analysis {
namespace {

/// Whether the code that follows the sums can do without the groups.
bool stands_alone(const ir::Program& program, const Crossing& crossing) {
  const auto is_sum = [&](ir::Id id) { return std::ranges::count(crossing.sums, id) > 0; };
  const ir::Slice late = slice_of(program, crossing.late_outputs, is_sum);
  for (ir::Id id = 0; id < program.size(); ++id) {
    const ir::Instruction& own = program[id];
    const bool needs_call = own.op == ir::Op::size || own.op == ir::Op::extent || own.op == ir::Op::index ||
                            own.op == ir::Op::place || is_collective(own.op);
    if (late[id] && needs_call && !is_sum(id)) return false;
  }
  return true;
}

}  // namespace

std::optional<Crossing> find_crossing(const ir::Program& program, const CallAxes& call, std::uint32_t across,
                                      const std::vector<std::uint32_t>& lacked) {
  Crossing crossing{.across = across};
  std::vector<ir::Id> early;
  for (ir::Id id = 0; id < program.size(); ++id) {
    const ir::Instruction& own = program[id];
    if (!is_collective(own.op)) continue;
    const std::uint32_t axes = axes_of(own, call);
    if (axes == across && own.name == "reduce_sum") {
      crossing.sums.push_back(id);
      early.push_back(own.inputs[0]);
    } else if (own.op != ir::Op::reduce || (axes & across) != 0 ||
               (crossing.within != 0 && axes != crossing.within)) {
      return {};
    } else {
      crossing.within = axes;
    }
  }
  if (crossing.sums.empty() || crossing.within == 0 || (crossing.within | across | call.of_one) != call.all())
    return {};

  for (const ir::Id root : roots_of(program)) {
    const std::uint32_t own =
        program[root].op == ir::Op::output ? lacked[program[root].number] & ~call.of_one : 0;
    const bool is_late = own != 0 && own == (across & ~call.of_one);
    if (!is_late && own != 0 && own != (crossing.within & ~call.of_one)) return {};
    (is_late ? crossing.late_outputs : crossing.other_roots).push_back(root);
  }
  early.insert(early.end(), crossing.other_roots.begin(), crossing.other_roots.end());
  const ir::Slice before = slice_of(program, early);
  bool reduces = false;
  for (ir::Id id = 0; id < program.size(); ++id) reduces |= before[id] && is_collective(program[id].op);
  if (!reduces || crossing.late_outputs.empty() ||
      std::ranges::any_of(crossing.sums, [&](ir::Id id) { return before[id]; }) ||
      !stands_alone(program, crossing))
    return {};
  return crossing;
}

}  // namespace scalarjit::analysis
