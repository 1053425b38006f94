#include "analysis/axes.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/kinds.hpp"

namespace scalarjit::analysis {
namespace {

using ir::Id;
using ir::Op;

/// Beside the axes: that a value is made of an operand's element, and not only of results.
constexpr std::uint64_t has_element = std::uint64_t{1} << 32;

std::uint64_t own_axes(const ir::Program& program, const ir::Instruction& own, const CallAxes& call) {
  switch (own.op) {
    case Op::element: return call.of_operands[own.number] | has_element;
    case Op::index: return own.number == ir::flat_index ? call.all() : bit(own.number) & call.all();
    case Op::coordinate: {
      const std::optional<std::int64_t> axis = program.integer(own.inputs[0]);
      return axis && *axis >= -call.rank && *axis < call.rank ? bit((*axis + call.rank) % call.rank)
                                                              : call.all();
    }
    default: return is_access(own.op) && own.op != Op::contains && !is_pure(program, own) ? call.all() : 0;
  }
}

}  // namespace

bool names_axes(const ir::Program& program) {
  return !std::ranges::all_of(program.code, &ir::Along::empty, &ir::Instruction::along);
}

std::uint32_t axes_of(const ir::Instruction& collective, const CallAxes& call) {
  if (collective.along.empty()) return call.stated;
  const auto refuse = [&](const std::string& message) {
    throw Error(ErrorCode::shape, collective.where.complaint(message), {{}, collective.where.place()});
  };
  std::uint32_t axes = 0;
  for (const int axis : collective.along.axes()) {
    if (axis < -call.rank || axis >= call.rank) {
      refuse(
          fmt::format("{} runs along axis {}, but the call has {}", collective.name, axis,
                      call.rank == 0 ? "none" : fmt::format("the axes {} to {}", -call.rank, call.rank - 1)));
    }
    const int own = axis < 0 ? axis + call.rank : axis;
    if (has_bit(axes, own))
      refuse(
          fmt::format("{} and {} are the same axis of this call; give each axis once", own, own - call.rank));
    axes |= bit(own);
  }
  return axes;
}

CollectedAxes collected_axes(const ir::Program& program, const CallAxes& call) {
  std::optional<CollectedAxes> found;
  for (const ir::Instruction& own : program.code) {
    if (!is_collective(own.op)) continue;
    const std::uint32_t axes = axes_of(own, call);
    found =
        found ? CollectedAxes{found->any | axes, found->differ || found->any != axes} : CollectedAxes{axes};
  }
  return found.value_or(CollectedAxes());
}

std::vector<std::uint32_t> varying_axes(const ir::Program& program, const CallAxes& call) {
  std::vector<std::uint64_t> found(program.size());
  // What a loop carries reaches earlier instructions, so it may take several sweeps.
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (Id id = 0; id < program.size(); ++id) {
      const ir::Instruction& own = program[id];
      std::uint64_t axes = own_axes(program, own, call);
      for (const Id input : own.inputs) axes |= found[input];
      if (own.op == Op::reduce) {
        axes = ((axes & has_element) != 0 ? axes | call.of_one : axes) & call.all() & ~axes_of(own, call);
      } else if (is_collective(own.op)) {
        axes |= axes_of(own, call);
      }
      has_grown |= std::exchange(found[id], axes) != axes;
    }
  }
  return {found.begin(), found.end()};
}

std::vector<std::uint32_t> reduced_axes_of_outputs(const ir::Program& program, const CallAxes& call) {
  const CollectedAxes collected = collected_axes(program, call);
  std::vector<std::uint32_t> lacked(program.operands.size(), collected.any);
  if (!collected.differ || program.opaque_text) return lacked;
  const std::vector<std::uint32_t> varying = varying_axes(program, call);
  for (Id id = 0; id < program.size(); ++id) {
    if (program[id].op == Op::output) lacked[program[id].number] &= ~varying[id];
  }
  return lacked;
}

}  // namespace scalarjit::analysis
