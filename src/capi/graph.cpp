#include <vector>

#include "capi/handles.hpp"

namespace scalarjit::capi {

#pragma GCC visibility push(default)
extern "C" {

sj_status sj_graph_op_create(const sj_op* op, const sj_run_arguments* arguments, void* graph,
                             void* const* dependencies, size_t dependency_count, sj_graph_op** graph_op) {
  return create(graph_op, [&] {
    std::vector<CUgraphNode_st*> nodes;
    for (void* node : array_of(dependencies, dependency_count, "dependencies"))
      nodes.push_back(static_cast<CUgraphNode_st*>(node));
    return GraphOp(required(op, "op").value, TranslatedRun(arguments), static_cast<CUgraph_st*>(graph),
                   nodes);
  });
}

void* sj_graph_op_node(const sj_graph_op* graph_op) {
  return graph_op != nullptr ? graph_op->value.node() : nullptr;
}

sj_status sj_graph_op_update(const sj_graph_op* graph_op, void* executable,
                             const sj_run_arguments* arguments) {
  return guarded([&] {
    required(graph_op, "graph_op")
        .value.update(static_cast<CUgraphExec_st*>(executable), TranslatedRun(arguments));
  });
}

void sj_graph_op_destroy(sj_graph_op* graph_op) { delete graph_op; }

}  // extern "C"
#pragma GCC visibility pop
}  // namespace scalarjit::capi
