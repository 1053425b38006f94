#include "compile.hpp"

#include <map>

namespace example {
namespace {

const sj::ScalarKernel& kernel_for(Operation operation) {
  using enum Operation;
  static const std::map<Operation, sj::ScalarKernel> kernels = {
      {gather, sj::ScalarKernel("*x0 = x1(0, *x2, i2)")},
      {add, sj::ScalarKernel("*x0 = *x1 + *x2")},
      {multiply, sj::ScalarKernel("*x0 = *x1 * *x2")},
      {relu, sj::ScalarKernel("*x0 = max(*x1, 0)")},
      {softmax, sj::ScalarKernel("float e = exp(*x1 - reduce_max(*x1)); *x0 = e / reduce_sum(e)",
                                 {.reduce_axes = {-1}})},
      {norm, sj::ScalarKernel("*x0 = (*x1 - reduce_mean(*x1)) * rsqrt(reduce_var(*x1) + 1e-5f)",
                              {.reduce_axes = {-1}})}};
  return kernels.at(operation);
}

/// This is where an evaluator calls its BLAS. To need none, the example makes do with a reduction.
void multiply_matrices(sj::Span<sj::TensorView> inputs, sj::Span<sj::TensorView> results, sj::Stream stream) {
  static const sj::ScalarKernel product("*x0 = reduce_sum(*x1 * *x2, along(2))");
  const sj::StridedShape& left = inputs[0].shape;
  product({results[0], inputs[0].view({left.extent(0), left.extent(1), left.extent(2), 1}), inputs[1]}, {},
          stream);
}

}  // namespace

sj::Program compile(const Model& model, sj::Device device) {
  sj::Fusion fusion;
  const sj::Extent batch = fusion.extent(largest.batch);
  const sj::Extent length = fusion.extent(largest.length);
  const auto add = [&](const Node& node, const std::vector<sj::Value>& arguments) {
    sj::Extents extents(node.extents);
    if (node.extents[0] > 1) extents[0] = batch;
    if (node.sequence_axis != no_axis) extents[node.sequence_axis] = length;
    switch (node.operation) {
      case Operation::input: return fusion.input({sj::DType::f32, extents});
      case Operation::tokens: return fusion.input({sj::DType::i32, extents});
      case Operation::transpose: return arguments[0].permute({0, 2, 1});
      case Operation::mirror: return arguments[0].flip(2);
      case Operation::product:
        return fusion.external(multiply_matrices, arguments, {{sj::DType::f32, extents}}, "product");
      default: return fusion.call(kernel_for(node.operation), arguments, {.shape = extents});
    }
  };

  std::vector<sj::Value> values;
  for (const Node& node : model.nodes) {
    std::vector<sj::Value> arguments;
    arguments.reserve(node.arguments.size());
    for (const int argument : node.arguments) arguments.push_back(values[argument]);
    values.push_back(add(node, arguments));
  }
  fusion.output(values.back());
  return fusion.compile(device, {.alignment = 256});
}

}  // namespace example
