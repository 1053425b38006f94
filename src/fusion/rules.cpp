#include "fusion/rules.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/crossing.hpp"
#include "analysis/passes.hpp"
#include "analysis/variation.hpp"
#include "core/kinds.hpp"
#include "core/limits.hpp"
#include "ir/builtins.hpp"

namespace scalarjit::fusion {
namespace {

std::string_view obstacle_in_text(const ir::Program& program) {
  if (program.scalars.size() > max_scalars) return "there would be too many scalars";
  if (!analysis::fits_one_kernel(program)) return "one of them scans and the other reduces";
  const std::vector<ir::Inputs> inputs = analysis::inputs_of(program);
  std::size_t collectives = 0;
  for (const ir::Instruction& own : program.code) {
    if (!is_collective(own.op)) continue;
    if (++collectives > max_reductions / 2) return "there would be too many reductions";
    const ir::Inputs& term = inputs[own.inputs[0]];
    if (own.op == ir::Op::reduce && term.uses_results && term.is_uniform())
      return "its terms would be reduced already";
  }
  return {};
}

/// Whether the second may find, or undo, what the kernel writes to the first.
bool interferes(const Graph& graph, const Kernel& kernel, std::size_t written, std::size_t other) {
  const Kernel::Operand& own = kernel.operands[written];
  const Kernel::Operand& second = kernel.operands[other];
  const bool are_ordinary = is_ordinary(kernel.kind(written)) && is_ordinary(kernel.kind(other));
  // Ordinary outputs into one tensor are pieces of it.
  if (own.memory.tensor == second.memory.tensor) return !are_ordinary;
  const int argument = graph.tensors[own.memory.tensor].argument;
  return argument != no_number && argument == graph.tensors[second.memory.tensor].argument &&
         (!are_ordinary || own.memory.shape != second.memory.shape);
}

/// Whether a group stays on the chip between passes, with as many others as share its cache lines.
bool is_held(const Graph& graph, const Kernel& kernel) {
  constexpr double most_bytes = 1 << 20;
  constexpr double line = 64;
  double bytes = 0;
  for (std::size_t k = 0; k < kernel.operands.size(); ++k) {
    if (kernel.kind(k) != OperandKind::in) continue;
    const StridedShape& shape = kernel.operands[k].memory.shape;
    const std::uint32_t axes = kernel.axes.value_or(0) & moving_axes(shape);
    const double size = size_of(graph.tensors[kernel.operands[k].tensor].dtype);
    double pitch = line;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (has_bit(axes, axis))
        pitch = std::min(pitch, size * static_cast<double>(std::abs(shape.stride(axis))));
    }
    bytes += reach_of(position_along(shape.extents(), axes)) * pitch;
  }
  return bytes <= most_bytes;
}

/// A reduction takes a window one element at a time, and draws its random numbers anew in each pass.
std::string_view obstacle_to_reducing(const Graph& graph, const Kernel& kernel) {
  for (const int number : kernel.nodes) {
    const Node& node = graph.nodes[number];
    const auto has = [&](const auto& test) { return std::ranges::any_of(node.program.code, test); };
    if (node.sort != Node::Sort::map) continue;
    if (has([](const ir::Instruction& own) { return own.op == ir::Op::loop; }) &&
        has([](const ir::Instruction& own) { return own.op == ir::Op::place; }))
      return "a window is quicker in a kernel that does not reduce";
    if (kernel.reads_again && has([](const ir::Instruction& own) {
          return own.op == ir::Op::call &&
                 lex::Token{.text = own.name}.is_any({"random_bits", "uniform", "normal"});
        }))
      return "each pass would draw the random numbers again";
  }
  return {};
}

/// Groups that do not stay on the chip are reduced in one launch, and their elements finished in another.
bool runs_twice(const Graph& graph, const Kernel& kernel) {
  bool writes_elements = false;
  for (std::size_t k = 0; k < kernel.operands.size() && !graph.keeps_axes; ++k) {
    writes_elements |= kernel.kind(k) == OperandKind::out &&
                       (moving_axes(kernel.operands[k].memory.shape) & kernel.axes.value_or(0)) != 0;
  }
  const bool reduces = std::ranges::count(kernel.program.code, ir::Op::reduce, &ir::Instruction::op) > 0;
  return (kernel.reads_again || (reduces && writes_elements)) && !is_held(graph, kernel);
}

}  // namespace

bool keeps_order(const Node& node) {
  const ir::Instruction& own = node.program[node.collective()];
  return own.op != ir::Op::reduce || ir::find_reducer(own.name)->finds_position;
}

bool may_cross(const Kernel& kernel, const ir::Program& program) {
  constexpr double most_members = 1 << 14;  // Whose sums a block can hold in its registers.
  const Extents& extents = kernel.cluster.extents;
  const std::uint32_t within = kernel.axes.value_or(0);
  analysis::CallAxes call{.rank = static_cast<int>(extents.size())};
  call.of_one = call.all() & ~long_axes(extents);
  std::vector<std::uint32_t> lacked;
  bool has_rows = false;
  for (const Kernel::Operand& operand : kernel.operands) {
    const StridedShape& shape = operand.memory.shape;
    lacked.push_back(call.all() & ~moving_axes(shape));
    for (int axis = 0; axis < shape.rank() && moving_axes(shape) == long_axes(extents); ++axis)
      has_rows |= has_bit(within, axis) && std::abs(shape.stride(axis)) == 1;
  }
  return has_rows && reach_of(position_along(extents, within)) <= most_members &&
         find_crossing(program, call, kernel.crossed_axes, lacked);
}

std::string_view find_obstacle(const Graph& graph, const Kernel& kernel) {
  const std::vector<Member>& members = kernel.cluster.members;
  if (graph.nodes[members[0].node].sort == Node::Sort::whole) return {};
  const auto is_member = [&](int node) { return std::ranges::count(members, node, &Member::node) > 0; };
  const bool reduces = std::ranges::count(kernel.program.code, ir::Op::reduce, &ir::Instruction::op) > 0;
  for (std::size_t k = 0; k < kernel.operands.size(); ++k) {
    const Kernel::Operand& own = kernel.operands[k];
    if (!is_written(kernel.kind(k))) {
      if (std::ranges::any_of(graph.tensors[own.tensor].writers, is_member))
        return "it is needed at other elements than the one that makes it";
      continue;
    }
    const std::uint32_t lacked = long_axes(own.memory.shape.extents()) & ~moving_axes(own.memory.shape);
    if (is_ordinary(kernel.kind(k)) && lacked != 0 && lacked != kernel.crossed_axes &&
        (!reduces || lacked != kernel.axes))
      return "an output would have fewer elements than the kernel";
    for (std::size_t other = 0; other < kernel.operands.size(); ++other) {
      if (other != k && interferes(graph, kernel, k, other)) return "it would overwrite what it still needs";
    }
  }
  if (reduces && !graph.keeps_axes) {
    if (const std::string_view reason = obstacle_to_reducing(graph, kernel); !reason.empty()) return reason;
  }
  return obstacle_in_text(kernel.program);
}

double time_of_work(double instructions) {
  constexpr double instructions_for_byte = 5;
  return instructions / instructions_for_byte;
}

double traffic_of(const Graph& graph, const Kernel& kernel) {
  const double elements = reach_of(StridedShape::row_major(kernel.cluster.extents));
  // Several views of one tensor mostly meet in the cache.
  std::map<std::pair<int, bool>, std::pair<double, double>> sums;  // The bytes of its views, and their span.
  for (std::size_t k = 0; k < kernel.operands.size(); ++k) {
    const View& memory = kernel.operands[k].memory;
    const double size = size_of(graph.tensors[memory.tensor].dtype);
    auto& [bytes, span] = sums[{kernel.operands[k].tensor, is_written(kernel.kind(k))}];
    bytes += is_ordinary(kernel.kind(k)) ? graph.bytes_of(memory)
                                         : std::min(graph.bytes_of(memory), 4 * elements * size);
    span = std::max(span, static_cast<double>(memory.shape.highest() + 1 -
                                              std::min<std::int64_t>(memory.shape.lowest(), 0)) *
                              size);
  }
  const double reads = runs_twice(graph, kernel) ? 2 : 1;
  double traffic = 0;
  for (const auto& [key, sum] : sums) traffic += std::min(sum.first, sum.second) * (key.second ? 1 : reads);
  return traffic;
}

double time_of(const Graph& graph, const Kernel& kernel) {
  // A second run also takes a launch between the two, for the groups' results.
  const double runs = runs_twice(graph, kernel) && !graph.keeps_axes ? 2 : 1;
  return (2 * runs - 1) * time_of_launch + std::hypot(kernel.traffic, time_of_work(runs * kernel.work));
}

}  // namespace scalarjit::fusion
