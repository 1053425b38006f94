#include "plan/chain.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "expression/specialize.hpp"
#include "fusion/memory.hpp"
#include "plan/bind.hpp"
#include "plan/broadcast.hpp"
#include "plan/crossed.hpp"
#include "plan/groups.hpp"
#include "plan/normalize.hpp"
#include "plan/overlap.hpp"

namespace scalarjit {
namespace {

using fusion::Graph;
using fusion::View;

/// A call as a graph. Only an axis of several elements counts there, so a dynamic one has at least two.
class CallGraph {
 public:
  CallGraph(const Call& call, const PlanOptions& options, const ChainOptions& wanted)
      : call_(call), wanted_(wanted), text_(application_of(call)) {
    graph.bakes = options.form == Form::constant;
    graph.keeps_axes = true;
    graph.may_loop = call.varying.empty() && !call.batch_invariant;
    for (const int axis : call.dynamic_axes) {
      graph.dynamic_axes |= bit(axis);
      text_.extents[axis] = std::max<std::int64_t>(text_.extents[axis], 2);
    }
    for (int k = 0; k < std::ssize(call.expression->scalars); ++k)
      text_.scalars.emplace_back(fusion::ScalarArgument{k});
    for (int k = 0; k < std::ssize(call.operands); ++k) old_.push_back(argument(k));
    for (int k = 0; k < std::ssize(call.operands); ++k)
      text_.operands.push_back(has_bit(wanted.copied, k) ? in_order_of(old_[k], old_[wanted.leader])
                                                         : old_[k]);

    const std::vector<View> results = can_decompose(call) && wanted.copied == 0 && !wanted.reorders_results
                                          ? add_text(graph, text_)
                                          : add_whole();
    for (int k = 0; k < std::ssize(results); ++k) {
      if (results[k].tensor != fusion::no_number) deliver(k, results[k]);
    }
  }

  Graph graph;

 private:
  View argument(int k) {
    const Call::Operand& own = call_.operands[k];
    StridedShape shape = own.shape;
    if (is_ordinary(call_.expression->kinds[k])) {
      const std::uint32_t axes =
          is_written(call_.expression->kinds[k]) ? ~own.lacked_axes : text_.axes.of_operands[k];
      Sizes strides(shape.strides().begin(), shape.strides().end());
      for (const int axis : call_.dynamic_axes)
        strides[axis] = strides[axis] == 0 && call_.extents[axis] == 1 ? 1 : strides[axis];
      shape = {fusion::keeping(text_.extents, axes), strides, shape.offset()};
    }
    return graph.add_argument(own.dtype, k, shape, call_.expression->name_of(k));
  }

  /// A temporary for the same elements, whose axes lie in the order of another's.
  View buffer_like(const View& view, const View& leader) {
    const View buffer = graph.add_tensor(graph.tensors[view.tensor].dtype, view.shape.extents());
    graph.tensors[buffer.tensor].is_pinned = true;
    return {buffer.tensor, fusion::dense_in_order(view.shape.extents(), leader.shape.strides())};
  }

  View in_order_of(const View& view, const View& leader) {
    const View buffer = buffer_like(view, leader);
    graph.add_copy(buffer, view, 0);
    return buffer;
  }

  /// The text as it is, on other operands. It gives the outputs that then lie elsewhere.
  std::vector<View> add_whole() {
    fusion::Node node{.sort = fusion::Node::Sort::whole,
                      .program = {.source = {}, .operands = text_.program.operands},
                      .extents = text_.extents,
                      .operands = text_.operands,
                      .scalars = text_.scalars};
    std::vector<View> results(old_.size());
    const View& leader = old_[leading_operand(call_) - call_.operands.data()];
    for (std::size_t k = 0; k < old_.size() && wanted_.reorders_results; ++k) {
      if (call_.operands[k].per_group)
        results[k] = node.operands[k] =
            is_read(node.kind(k)) ? in_order_of(old_[k], leader) : buffer_like(old_[k], leader);
    }
    graph.add_node(std::move(node));
    return results;
  }

  /// A plan is made without pointers, so an output waits for all who read what may be the same view.
  void deliver(int output, const View& value) {
    const View to = argument(output);
    for (int k = 0; k < std::ssize(old_); ++k) {
      if (k == output ? is_read(call_.expression->kinds[k]) : may_be_overwritten(call_, k, output))
        graph.tensors[to.tensor].overwrites.push_back(old_[k].tensor);
    }
    graph.add_copy(to, value, 0);
  }

  const Call& call_;
  ChainOptions wanted_;
  fusion::Application text_;
  std::vector<View> old_;  ///< What each operand holds at the start.
};

/// An operand's axes, once a step's stand-ins for dynamic extents are those of the call again.
Sizes real_extents(const Call& whole, Span<std::int64_t> extents) {
  Sizes real(extents.begin(), extents.end());
  for (const int axis : whole.dynamic_axes) real[axis] = std::min(real[axis], whole.extents[axis]);
  return real;
}

/// The call of one step. Its operands that are the whole call's keep all that is known of them.
Call call_of_step(const Call& whole, const fusion::Partition& partition, const fusion::Step& step) {
  std::vector<Layout> layouts;
  for (const auto& [buffer, layout, kind] : step.operands) {
    const StridedShape& shape = layout.shape;
    layouts.push_back(
        is_ordinary(kind)
            ? Layout{layout.dtype, {real_extents(whole, shape.extents()), shape.strides(), shape.offset()}}
            : layout);
  }
  // No call's output may have stride 0 along a kept axis, so a partial sum first passes for a whole one.
  for (std::size_t k = 0; k < layouts.size(); ++k) {
    if (has_bit(step.partial_sums, k)) layouts[k].shape = StridedShape::row_major(step.extents);
  }
  Call call = whole;
  if (!step.whole) {
    call = make_call(read_expression(step.text, step.options), layouts, {},
                     {real_extents(whole, step.extents), step.options.reduce_axes, whole.batch_invariant});
    std::ranges::copy_if(whole.dynamic_axes, std::back_inserter(call.dynamic_axes),
                         [&](int axis) { return step.extents[axis] > 1; });
  }
  for (std::size_t k = 0; k < layouts.size(); ++k) {
    Call::Operand& operand = call.operands[k];
    const int argument = partition.buffers[step.operands[k].buffer].argument;
    // Where a dynamic extent is at most 1, the shapes alone do not tell who has one value a group.
    if (!call.dynamic_axes.empty() && is_ordinary(step.operands[k].kind) && !call.expression->scans &&
        (fusion::long_axes(step.extents) & call.reduced_axes) != 0) {
      const bool has_one =
          (fusion::long_axes(step.operands[k].layout.shape.extents()) & call.reduced_axes) == 0;
      (is_written(step.operands[k].kind) ? operand.per_group : operand.broadcasts_in_group) = has_one;
      operand.lacked_axes = has_one ? call.reduced_axes : 0;
    }
    if (argument == fusion::no_number) {
      if (step.whole)
        operand.shape = operand.per_group ? layouts[k].shape : layouts[k].shape.broadcast(call.extents);
      operand.is_partial_sum = has_bit(step.partial_sums, k);
      if (operand.is_partial_sum) operand.shape = step.operands[k].layout.shape.broadcast(call.extents);
      operand.alignment = useful_alignment;
      continue;
    }
    const Call::Operand& own = whole.operands[argument];
    operand.alignment = own.alignment;
    operand.dynamic_stride_axes = own.dynamic_stride_axes;
    const auto varying = std::ranges::find(whole.varying, argument, &VaryingStrides::operand);
    if (varying != whole.varying.end()) call.varying.emplace_back(*varying).operand = static_cast<int>(k);
  }
  return call;
}

PlanOptions options_for_link(const PlanOptions& options) {
  if (options.tuning.tile == Sizes{1}) return {options.architecture, Form::plain};
  return {options.architecture, options.form == Form::general ? Form::run_time : options.form};
}

Link link_for(const Call& whole, const PlanOptions& options, const fusion::Partition& partition,
              const fusion::Step& step) {
  const Call call = call_of_step(whole, partition, step);
  PlanOptions own = options_for_link(options);
  if (step.whole) own.tuning = options.tuning;
  Link link{.plan = plan_one_kernel(call, own), .scalars = step.scalars};
  // A memcpy cannot start while the kernel before it ends.
  if (link.plan.schedule == Schedule::memcpy)
    link.plan = plan_one_kernel(call, {own.architecture, own.form, {.schedule = Schedule::direct}});
  const auto position_of = [&](int axis) {
    return static_cast<int>(std::ranges::find(whole.dynamic_axes, axis) - whole.dynamic_axes.begin());
  };
  for (const int axis : call.dynamic_axes) link.extents.push_back(position_of(axis));
  for (fusion::ScalarSource& source : link.scalars) {
    if (auto* extent = std::get_if<fusion::ExtentArgument>(&source)) extent->axis = position_of(extent->axis);
  }
  return link;
}

BoundPlan chain_of(const Call& call, const PlanOptions& options, const fusion::Partition& partition) {
  std::vector<Link> links;
  std::vector<std::size_t> scratch_bytes;
  for (const fusion::Step& step : partition.steps)
    scratch_bytes.push_back(links.emplace_back(link_for(call, options, partition, step)).plan.scratch_bytes);
  const fusion::MemoryPlan memory = fusion::plan_memory(partition.buffers, scratch_bytes);

  const auto main = std::ranges::max_element(
      partition.steps, {}, [](const fusion::Step& step) { return std::pair(step.whole, step.traffic); });
  BoundPlan whole = links[main - partition.steps.begin()].plan;
  whole.scratch_bytes = memory.bytes;
  whole.steps = 0;
  whole.alignment.clear();
  for (const Call::Operand& operand : call.operands) whole.alignment.push_back(size_of(operand.dtype));
  for (std::size_t number = 0; number < links.size(); ++number) {
    Link& link = links[number];
    whole.steps += link.plan.steps;
    link.scratch_offset = memory.scratch[number];
    for (const fusion::Step::Operand& operand : partition.steps[number].operands) {
      const int argument = partition.buffers[operand.buffer].argument;
      if (argument != fusion::no_number)
        whole.alignment[argument] =
            std::max(whole.alignment[argument], link.plan.alignment[link.places.size()]);
      link.places.push_back(argument);
      link.offsets.push_back(memory.buffers[operand.buffer]);
    }
  }
  whole.chain = std::move(links);
  return whole;
}

}  // namespace

bool can_decompose(const Call& call) {
  return !call.expression->program.opaque_text && std::ranges::none_of(call.expression->kinds, is_raw);
}

bool has_many_results(const Call& call) {
  std::size_t operands = call.operands.size();
  for (const Pass& pass : call.expression->passes) operands += pass.reductions.size();
  return operands > max_operands;
}

fusion::Application application_of(const Call& call) {
  const Expression& untyped = *call.expression->untyped;
  std::vector<DType> dtypes;
  std::vector<std::uint32_t> kept_axes;
  for (const Call::Operand& operand : call.operands) {
    dtypes.push_back(operand.dtype);
    kept_axes.push_back(~operand.lacked_axes);
  }
  return {.program = typed_program(untyped, dtypes, static_cast<int>(call.extents.size())),
          .extents = call.extents,
          .axes = axes_of_call(call),
          .kept_axes = std::move(kept_axes),
          .fast_math = untyped.fast_math,
          .out_of_range = untyped.out_of_range};
}

BoundPlan plan_split_call(const Call& call, const PlanOptions& options) {
  const Tuning& tuning = options.tuning;
  if ((tuning.schedule || tuning.threads != 0 || !tuning.tile.empty()) && options.form != Form::plain &&
      tuning.tile != Sizes{1} && !options.architecture.is_cpu()) {
    fail(ErrorCode::invalid_argument,
         "this call takes several kernels, so it takes no tuning but the tile (1), which asks for their "
         "plain forms");
  }
  return chain_of(call, options, fusion::partition(CallGraph(call, options, {}).graph));
}

std::vector<BoundPlan> plan_crossed_call(const Call& call, const PlanOptions& options) {
  const PlanOptions own = options_for_link(options);
  if (own.form == Form::plain || options.architecture.is_cpu()) return {};
  std::vector<BoundPlan> chains;
  for (const CrossedCall& crossed : CrossedCall::ways_to_run(call)) {
    fusion::Partition partition = crossed.first_step();
    const Shortlist<Plan> plans = search_plans(
        normalize(call_of_step(call, partition, partition.steps[0]), machine_for(own.architecture)), own);
    if (plans.empty()) continue;
    crossed.add_second_step(std::get<ReductionPlan>(plans.front().plan).partial_sums(), partition);
    chains.push_back(chain_of(call, options, partition));
  }
  return chains;
}

std::optional<BoundPlan> plan_chain(const Call& call, const PlanOptions& options,
                                    const ChainOptions& wanted) {
  if (has_no_elements(call.extents)) return {};
  if (wanted.separates_passes && (!can_decompose(call) || has_many_results(call))) return {};
  const fusion::Partition partition =
      fusion::partition(CallGraph(call, options, wanted).graph, fusion::Merging::last_pass_apart);
  if (partition.steps.size() < 2) return {};
  return chain_of(call, options, partition);
}

}  // namespace scalarjit
