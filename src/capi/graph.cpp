#include <vector>

#include "capi/handles.hpp"
#include "capi/options.hpp"

namespace scalarjit::capi {

#pragma GCC visibility push(default)
extern "C" {

sj_status sj_graph_op_create(const sj_op* op, const sj_run_arguments* arguments, void* graph,
                             void* const* dependencies, size_t dependency_count, sj_graph_op** graph_op) {
  return sj_graph_op_create_ex(op, arguments, nullptr, 0, graph, dependencies, dependency_count, graph_op);
}

sj_status sj_graph_op_create_ex(const sj_op* op, const sj_run_arguments* arguments, const sj_option* more,
                                size_t more_count, void* graph, void* const* dependencies,
                                size_t dependency_count, sj_graph_op** graph_op) {
  return create(graph_op, [&] {
    std::vector<CUgraphNode_st*> nodes;
    for (void* node : array_of(dependencies, dependency_count, "dependencies"))
      nodes.push_back(static_cast<CUgraphNode_st*>(node));
    return GraphOp(required(op, "op").value, with_options(TranslatedRun(arguments), more, more_count),
                   static_cast<CUgraph_st*>(graph), nodes);
  });
}

void* sj_graph_op_node(const sj_graph_op* graph_op) {
  return graph_op != nullptr ? graph_op->value.node() : nullptr;
}

sj_status sj_graph_op_update(const sj_graph_op* graph_op, void* executable,
                             const sj_run_arguments* arguments) {
  return sj_graph_op_update_ex(graph_op, executable, arguments, nullptr, 0);
}

sj_status sj_graph_op_update_ex(const sj_graph_op* graph_op, void* executable,
                                const sj_run_arguments* arguments, const sj_option* more, size_t more_count) {
  return guarded([&] {
    required(graph_op, "graph_op")
        .value.update(static_cast<CUgraphExec_st*>(executable),
                      with_options(TranslatedRun(arguments), more, more_count));
  });
}

void sj_graph_op_destroy(sj_graph_op* graph_op) { delete graph_op; }

}  // extern "C"
#pragma GCC visibility pop
}  // namespace scalarjit::capi
