// A graph evaluator with no kernels of its own. It fuses elementwise nodes and views into expressions, plans
// its buffers, prepares once, replays at several batch sizes, and checks itself against a plain loop.

#include <algorithm>
#include <cstdio>
#include <random>

#include "compile.hpp"
#include "replay.hpp"

namespace example {
namespace {

constexpr std::int64_t max_batch = 16;

/// For each input node, its elements in row-major order.
using Inputs = std::vector<std::vector<float>>;

Model make_model() {
  using enum Operation;
  Model model;
  const int image = model.input({max_batch, 48, 80});
  const int gain = model.input({1, 1, 80});
  const int bias = model.input({1, 80, 1});
  const int scaled = model.apply(relu, {model.apply(multiply, {image, gain})});
  const int mixed = model.apply(add, {scaled, model.apply(mirror, {scaled})});
  const int turned = model.apply(add, {model.apply(transpose, {mixed}), bias});
  const int squared = model.apply(multiply, {turned, model.apply(mirror, {turned})});
  model.apply(add,
              {model.apply(transpose, {model.apply(relu, {squared})}), model.apply(transpose, {squared})});
  return model;
}

float plain_value(const Model& model, const Inputs& inputs, int id, Extents at) {
  const Node& node = model.nodes[id];
  const auto [batch, rows, columns] = node.extents;
  const auto argument = [&](int k, Extents where) {
    return plain_value(model, inputs, node.arguments[k], where);
  };
  switch (node.operation) {
    case Operation::add: return argument(0, at) + argument(1, at);
    case Operation::multiply: return argument(0, at) * argument(1, at);
    case Operation::relu: return std::max(argument(0, at), 0.0F);
    case Operation::transpose: return argument(0, {at[0], at[2], at[1]});
    case Operation::mirror: return argument(0, {at[0], at[1], columns - 1 - at[2]});
    default: return inputs[id][(at[0] % batch * rows + at[1] % rows) * columns + at[2] % columns];
  }
}

/// Returns the number of wrong elements.
int evaluate(sj::Device device) {
  const Model model = make_model();
  const Program program = compile(model, device);
  for (const Step& step : program.steps) std::printf("%s\n", step.expression.c_str());
  std::printf("%zu nodes in %zu kernels and %ld floats\n", model.nodes.size(), program.steps.size(),
              program.arena_size);

  const auto arena = sj::DeviceTensor::empty(device, {program.arena_size}, sj::DType::f32);
  const auto buffer_of = [&](int id) {
    const std::int64_t count = sj::StridedShape::row_major(model.nodes[id].extents).count();
    return arena.slice(0, program.offsets[id], program.offsets[id] + count);
  };
  const Replay replay = make_replay(program, arena);
  const int result = static_cast<int>(model.nodes.size()) - 1;
  const std::int64_t rows = model.nodes[result].extents[1];
  const std::int64_t columns = model.nodes[result].extents[2];

  std::mt19937 random(1);
  int wrong = 0;
  for (const std::int64_t batch : Extents{3, max_batch, 1}) {
    // Small whole numbers keep every sum and product exact.
    Inputs inputs(model.nodes.size());
    for (int id = 0; id <= result; ++id) {
      if (model.nodes[id].operation != Operation::input) continue;
      inputs[id].resize(buffer_of(id).shape().count());
      for (float& value : inputs[id]) value = static_cast<float>(random() % 19) - 9;
      buffer_of(id).copy_from_host(inputs[id].data(), inputs[id].size() * sizeof(float));
    }

    replay.run(batch);

    std::vector<float> values(batch * rows * columns);
    buffer_of(result)
        .slice(0, 0, std::ssize(values))
        .copy_to_host(values.data(), values.size() * sizeof(float));
    for (std::int64_t k = 0; k < std::ssize(values); ++k) {
      const Extents at = {k / columns / rows, k / columns % rows, k % columns};
      if (values[k] != plain_value(model, inputs, result, at)) ++wrong;
    }
    std::printf("batch %ld on %s, %s: %d wrong\n", batch, sj::to_string(device).c_str(), replay.method,
                wrong);
  }
  return wrong;
}

}  // namespace
}  // namespace example

int main() try {
  const bool has_gpu = scalarjit::cuda_device_count() > 0;
  return example::evaluate(has_gpu ? scalarjit::Device::cuda() : scalarjit::Device::host()) == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
