#include "plan/crossed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/limits.hpp"
#include "fusion/append.hpp"
#include "plan/chain.hpp"
#include "plan/common/in_place.hpp"
#include "plan/groups.hpp"
#include "plan/normalize.hpp"
#include "plan/overlap.hpp"

namespace scalarjit {
namespace {

using ir::Id;
using ir::Op;

/// Builds the step that runs a slice of a call's text.
class CrossedStepBuilder {
 public:
  CrossedStepBuilder(const Call& call, const ir::Program& program, fusion::Partition& partition)
      : call_(call), program_(program), partition_(partition), builder_({.source = {}, .is_named = true}) {}

  /// Adds the roots and all that they need. `sum` stands in for each of the sums.
  void add_code(const std::vector<Id>& roots, const std::vector<Id>& sums,
                const std::function<bool(Id)>& is_given,
                const std::function<Id(std::size_t, ir::Instruction&)>& sum) {
    for (const Id root : roots) written_ |= program_[root].op == Op::output ? bit(program_[root].number) : 0;
    fusion::append(builder_, program_, slice_of(program_, roots, is_given), [&](Id id, ir::Instruction& own) {
      own.along = {};
      if (const auto found = std::ranges::find(sums, id); found != sums.end())
        return sum(found - sums.begin(), own);
      if (own.op == Op::scalar) {
        return fusion::add_scalar(builder_, step.scalars,
                                  fusion::ScalarArgument{static_cast<int>(own.number)},
                                  program_.scalars[own.number].type);
      }
      if (own.op == Op::element || own.op == Op::output || fusion::names_table(own))
        own.number = argument(static_cast<int>(own.number));
      return builder_.add(std::move(own));
    });
  }

  /// The element of a new operand, in the buffer that follows the arguments' by `number`.
  Id add_temporary(std::size_t number, const Layout& layout, OperandKind kind) {
    step.operands.push_back({static_cast<int>(call_.operands.size() + number), layout, kind});
    const int operand = builder_.add_operand({fmt::format("sums{}", number), kind, layout.dtype});
    return builder_.add({.op = Op::element, .number = operand});
  }

  ir::Builder& builder() { return builder_; }

  void finish() {
    step.options.fast_math = call_.expression->fast_math;
    step.options.out_of_range = call_.expression->out_of_range;
    fusion::write_text(builder_.finish(), step);
    partition_.steps.push_back(std::move(step));
  }

  fusion::Step step;

 private:
  int argument(int k) {
    if (!arguments_.contains(k)) {
      const OperandKind whole = call_.expression->kinds[k];
      const OperandKind kind = is_ordinary(whole) && !has_bit(written_, k) ? OperandKind::in : whole;
      const Call::Operand& own = call_.operands[k];
      step.operands.push_back({k, {own.dtype, own.shape}, kind});
      arguments_[k] = builder_.add_operand({call_.expression->name_of(k), kind, own.dtype});
    }
    return arguments_[k];
  }

  const Call& call_;
  const ir::Program& program_;
  fusion::Partition& partition_;
  ir::Builder builder_;
  std::uint32_t written_ = 0;
  std::map<int, int> arguments_;
};

/// One copy of a partial sum, whose axes lie in the order in which the kernel walks them.
StridedShape shape_of_copy(const Call& call, const analysis::Crossing& crossing) {
  return fusion::dense_in_order(fusion::keeping(call.extents, crossing.within),
                                leading_operand(call)->shape.strides());
}

/// The first kernel must not overwrite what the second reads.
bool has_hazard(const Call& call, const ir::Program& program, const analysis::Crossing& crossing) {
  const ir::Slice late =
      slice_of(program, crossing.late_outputs, [&](Id id) { return is_collective(program[id].op); });
  for (Id id = 0; id < program.size(); ++id) {
    const auto overwrites = [&](Id root) {
      return program[root].op == Op::output &&
             may_be_overwritten(call, program[id].number, program[root].number);
    };
    if (late[id] && program[id].op == Op::element && std::ranges::any_of(crossing.other_roots, overwrites))
      return true;
  }
  return false;
}

}  // namespace

std::vector<CrossedCall> CrossedCall::ways_to_run(const Call& call) {
  const auto is_short = [&](int axis) { return call.extents[axis] <= 1; };
  if (call.batch_invariant || !call.varying.empty() || has_no_elements(call.extents) ||
      call.extents.size() == max_rank || has_many_results(call) ||
      std::ranges::any_of(call.dynamic_axes, is_short) || leading_operand(call) == nullptr)
    return {};
  fusion::Application text = application_of(call);
  text.axes.of_one = text.axes.all() & ~fusion::long_axes(call.extents);
  std::vector<std::uint32_t> lacked;
  for (const Call::Operand& operand : call.operands) lacked.push_back(operand.lacked_axes);
  std::set<std::uint32_t> candidates;
  for (const ir::Instruction& own : text.program.code) {
    if (own.op == Op::reduce) candidates.insert(axes_of(own, text.axes));
  }

  std::vector<CrossedCall> ways;
  for (const std::uint32_t across : candidates) {
    const std::optional<analysis::Crossing> crossing = find_crossing(text.program, text.axes, across, lacked);
    const auto is_within = [&](int axis) { return !has_bit(across, axis); };
    if (crossing && std::ranges::none_of(call.dynamic_axes, is_within) &&
        !has_hazard(call, text.program, *crossing))
      ways.push_back({call, text.program, *crossing});
  }
  return ways;
}

fusion::Partition CrossedCall::first_step() const {
  fusion::Partition partition;
  for (int k = 0; k < std::ssize(call.operands); ++k) partition.buffers.push_back({.argument = k});
  partition.buffers.resize(call.operands.size() + crossing.sums.size(), {.last = 1});

  CrossedStepBuilder first(call, program, partition);
  std::vector<Id> roots = crossing.other_roots;
  roots.insert(roots.end(), crossing.sums.begin(), crossing.sums.end());
  const StridedShape copy = shape_of_copy(call, crossing);
  first.add_code(roots, crossing.sums, {}, [&](std::size_t number, const ir::Instruction& sum) {
    const DType dtype = sum.type.value_or(DType::f32);
    ir::Builder& builder = first.builder();
    const Id old = first.add_temporary(number, {dtype, copy}, OperandKind::inout);
    first.step.partial_sums |= bit(builder[old].number);
    const Id total = fusion::add_binary(builder, old, "+", builder.cast(sum.inputs[0], dtype));
    return builder.add({.op = Op::output, .inputs = {total}, .number = builder[old].number});
  });
  first.step.extents = call.extents;
  first.step.traffic = 1;  // It is the main one.
  for (int axis = 0; axis < std::ssize(call.extents); ++axis) {
    if (has_bit(crossing.within, axis)) first.step.options.reduce_axes.push_back(axis);
  }
  first.finish();
  return partition;
}

// The copies lie along a new last axis, so that the call's own keep their numbers.
void CrossedCall::add_second_step(std::int64_t copies, fusion::Partition& partition) const {
  const StridedShape copy = shape_of_copy(call, crossing);
  const std::int64_t pitch = partial_sum_pitch(copy.count());
  const auto with_last_axis = [&](const StridedShape& shape, std::int64_t extent) {
    fusion::Extents extents = fusion::keeping(shape.extents(), crossing.within);
    fusion::Extents strides(shape.strides().begin(), shape.strides().end());
    extents.push_back(extent);
    strides.push_back(extent > 1 ? pitch : 0);
    return StridedShape(extents, strides, shape.offset());
  };

  CrossedStepBuilder second(call, program, partition);
  const auto is_sum = [&](Id id) { return is_collective(program[id].op); };
  second.add_code(
      crossing.late_outputs, crossing.sums, is_sum, [&](std::size_t number, ir::Instruction& sum) {
        sum.inputs = {second.add_temporary(number, {sum.type.value_or(DType::f32), copy}, OperandKind::in)};
        return second.builder().add(std::move(sum));
      });
  for (auto& [buffer, layout, kind] : second.step.operands)
    layout.shape = with_last_axis(layout.shape, buffer < std::ssize(call.operands) ? 1 : copies);
  for (std::size_t number = 0; number < crossing.sums.size(); ++number) {
    partition.buffers[call.operands.size() + number].bytes =
        copies * pitch * size_of(program[crossing.sums[number]].type.value_or(DType::f32));
  }
  second.step.extents = fusion::extents_of(with_last_axis(copy, copies));
  second.step.options.reduce_axes = {copy.rank()};
  second.finish();
}

}  // namespace scalarjit
