#pragma once

#include <memory>

#include "scalarjit/export.h"
#include "scalarjit/prepared_op.hpp"
#include "scalarjit/span.hpp"

// What the graph handles of both the driver API and the runtime API point to.
struct CUgraph_st;
struct CUgraphExec_st;
struct CUgraphNode_st;

namespace scalarjit {

/// A prepared op's place in a CUDA graph, through which its arguments can change after instantiation. The
/// graph works on without it. Work that never changes can simply be captured.
class SCALARJIT_API GraphOp {
 public:
  /// Adds nodes that do what op.run(arguments) would, after `dependencies`. For an op that runs as a memcpy
  /// this may compile a kernel. If it throws, the graph is as it was.
  GraphOp(const PreparedOp& op, const RunArguments& arguments, CUgraph_st* graph,
          Span<CUgraphNode_st*> dependencies = {});

  /// The last of the op's nodes: what later work should depend on.
  [[nodiscard]] CUgraphNode_st* node() const;

  /// Gives later launches of `executable` any arguments that run() would take, and compiles nothing. Refused
  /// arguments change nothing. The graph that it was instantiated from must still exist, and is not changed.
  void update(CUgraphExec_st* executable, const RunArguments& arguments) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace scalarjit
