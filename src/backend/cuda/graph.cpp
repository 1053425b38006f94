#include "scalarjit/graph.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "backend/cuda/context.hpp"
#include "backend/cuda/idle_kernel.hpp"
#include "core/fail.hpp"
#include "runtime/prepared_op.hpp"
#include "scalarjit/scalar_kernel.hpp"

// An op has kernel nodes for each slot of its command list, whatever its arguments. The driver restricts the
// memory that a memcpy node may be moved to, whereas it can turn a kernel node into any other kernel. But the
// node keeps the cluster size that it was made with, so a slot has one node for each size that it may need.

namespace scalarjit {
namespace {

/// A launch that owns its parameters.
struct NodeLaunch {
  LoadedKernel kernel;
  Geometry geometry;
  std::vector<std::byte> parameters{};
};

/// Holds the place of a node that has nothing to do at first, since a node can be disabled only once its
/// graph is instantiated.
NodeLaunch idle_launch(int cluster) {
  return {idle_kernel(cluster), {.blocks = static_cast<std::uint32_t>(cluster), .threads = 1}};
}

/// An op that does a slot's memcpy as a kernel, if the slot can come to one.
std::optional<PreparedOp> copier_for(const PreparedOp::State& op, std::size_t slot) {
  const auto is_memcpy = [](const PreparedStep& step) {
    return !step.empty() && step[0].plan.schedule == Schedule::memcpy;
  };
  const bool is_stage = slot < op.stages.size();
  if (is_stage ? !is_memcpy(op.stages[slot].step) : !is_memcpy(op.step) && !is_memcpy(op.staged_step)) {
    return std::nullopt;
  }
  const Call::Operand& moved = op.call.operands[is_stage ? op.stages[slot].operand : 0];
  // One bound for all but huge copies, so that they share their kernels.
  const std::int64_t most = std::max(std::int64_t{1} << 30, moved.shape.highest() - moved.shape.lowest() + 1);
  const Layout line{moved.dtype, {most}};
  return ScalarKernel("*x0 = *x1", {.tuning = {.schedule = Schedule::direct}})
      .prepare(op.device, {line, line}, {.dynamic = {{0, most}}});
}

/// Calls `use` with the driver's description of a launch, for the current context.
template <class Use>
void with_node_parameters(NodeLaunch& launch, const Use& use) {
  void* block = launch.parameters.data();
  CUDA_KERNEL_NODE_PARAMS parameters{};
  cuda_driver().kernel_function(&parameters.func, static_cast<CUkernel>(launch.kernel.handle));
  parameters.gridDimX = launch.geometry.blocks;
  parameters.blockDimX = launch.geometry.threads;
  parameters.gridDimY = parameters.gridDimZ = parameters.blockDimY = parameters.blockDimZ = 1;
  parameters.sharedMemBytes = launch.geometry.shared_bytes;
  parameters.kernelParams = launch.parameters.empty() ? nullptr : &block;
  use(&parameters);
}

}  // namespace

struct GraphOp::State {
  struct Node {
    CUgraphNode handle;
    std::size_t slot;
    int cluster;
  };

  PreparedOp op;
  /// A node stays in the context that it was made in.
  CUcontext context = nullptr;
  std::vector<std::optional<PreparedOp>> copiers{};
  std::vector<Node> nodes{};

  /// Each slot's launch, or nothing for a slot that these arguments leave idle.
  [[nodiscard]] std::vector<std::optional<NodeLaunch>> launches_for(const RunArguments& arguments) const {
    std::vector<std::optional<NodeLaunch>> launches(copiers.size());
    const auto keep = [&](std::size_t slot, const Launch& launch) {
      if (launch.geometry.blocks == 0) return;
      const std::byte* bytes = launch.parameters;
      launches[slot] = {launch.kernel, launch.geometry, {bytes, bytes + launch.geometry.parameter_bytes}};
    };
    list_commands(PreparedOp::State::of(op), arguments, [&](std::size_t slot, const Command& command) {
      const auto* copy = std::get_if<DenseCopy>(&command);
      if (copy == nullptr) return keep(slot, std::get<Launch>(command));
      const PreparedOp::State& copier = PreparedOp::State::of(copiers[slot].value());
      const auto count = static_cast<std::int64_t>(copy->bytes) / size_of(copier.call.operands[0].dtype);
      list_commands(
          copier, {.pointers = {copy->destination, const_cast<void*>(copy->source)}, .extents = count},
          [&](std::size_t /*own_slot*/, const Command& kernel) { keep(slot, std::get<Launch>(kernel)); });
    });
    return launches;
  }
};

GraphOp::GraphOp(const PreparedOp& op, const RunArguments& arguments, CUgraph_st* graph,
                 Span<CUgraphNode_st*> dependencies) {
  if (op.device().kind != Device::Kind::cuda) {
    fail(ErrorCode::invalid_argument,
         "the op was prepared for the host, but a CUDA graph needs one for a GPU");
  }
  if (graph == nullptr) fail(ErrorCode::invalid_argument, "the graph is null");
  const ContextGuard context(op.device());
  const auto state = std::make_shared<State>(State{op, context.context()});
  for (std::size_t slot = 0; slot < PreparedOp::State::of(op).slots; ++slot) {
    state->copiers.push_back(copier_for(PreparedOp::State::of(op), slot));
  }

  const Driver& driver = cuda_driver();
  try {
    const std::vector<std::optional<NodeLaunch>> launches = state->launches_for(arguments);
    for (std::size_t slot = 0; slot < launches.size(); ++slot) {
      for (const int cluster : cluster_sizes(PreparedOp::State::of(op), slot)) {
        const std::optional<NodeLaunch>& wanted = launches[slot];
        NodeLaunch launch = wanted && wanted->geometry.cluster == cluster ? *wanted : idle_launch(cluster);
        CUgraphNode node = nullptr;
        with_node_parameters(launch, [&](const CUDA_KERNEL_NODE_PARAMS* parameters) {
          driver.graph_add_kernel(&node, graph, dependencies.data(), dependencies.size(), parameters);
        });
        dependencies = {&state->nodes.emplace_back(State::Node{node, slot, cluster}).handle, 1};
      }
    }
  } catch (...) {
    for (const State::Node& node : state->nodes) driver.node_destroy.unchecked(node.handle);
    throw;
  }
  state_ = state;
}

CUgraphNode_st* GraphOp::node() const { return state_->nodes.back().handle; }

void GraphOp::update(CUgraphExec_st* executable, const RunArguments& arguments) const {
  if (executable == nullptr) fail(ErrorCode::invalid_argument, "the instantiated graph is null");
  std::vector<std::optional<NodeLaunch>> launches = state_->launches_for(arguments);
  const Driver& driver = cuda_driver();
  const ContextGuard context(driver, state_->context);
  for (const State::Node& node : state_->nodes) {
    std::optional<NodeLaunch>& launch = launches[node.slot];
    const bool is_used = launch && launch->geometry.cluster == node.cluster;
    if (is_used) {
      with_node_parameters(*launch, [&](const CUDA_KERNEL_NODE_PARAMS* parameters) {
        driver.node_set_kernel(executable, node.handle, parameters);
      });
    }
    driver.node_set_enabled(executable, node.handle, is_used ? 1 : 0);
  }
}

}  // namespace scalarjit
