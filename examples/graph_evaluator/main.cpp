// A graph evaluator with no kernels, no fuser and no memory planner of its own. It hands its nodes to a
// Fusion, with a matrix product as an external step, runs the program at several batch sizes and sequence
// lengths, and checks itself against plain loops.

#include <cmath>
#include <cstdio>
#include <random>

#include "compile.hpp"
#include "reference.hpp"
#include "replay.hpp"

namespace example {
namespace {

constexpr std::int64_t words = 1000;
constexpr std::int64_t width = 80;

/// Embeds tokens, normalises them, mixes their channels, and weighs each channel over the sequence.
Model make_model() {
  using enum Operation;
  Model model;
  const int ids = model.tokens();
  const int table = model.input({1, words, width});
  const int positions = model.input({1, largest.length, width}, 1);
  const int gain = model.input({1, 1, width});
  const int projection = model.input({1, width, width});
  const int sharpness = model.input({1, width, 1});
  const int normed = model.apply(norm, {model.apply(add, {model.gather(table, ids), positions})});
  const int scaled = model.apply(relu, {model.apply(multiply, {normed, gain})});
  const int projected = model.product(scaled, projection);
  const int mixed = model.apply(add, {projected, model.apply(mirror, {scaled})});
  const int weights =
      model.apply(softmax, {model.apply(multiply, {model.apply(transpose, {mixed}), sharpness})});
  model.apply(multiply, {model.apply(transpose, {weights}), scaled});
  return model;
}

/// Fills an input's buffer, and returns its values.
template <class T, class Draw>
Values upload(const sj::DeviceTensor& buffer, Draw draw, std::mt19937& random) {
  std::vector<T> values(buffer.shape().count());
  for (T& value : values) value = draw(random);
  buffer.copy_from_host(values.data(), values.size() * sizeof(T));
  return {values.begin(), values.end()};
}

/// Returns the number of wrong elements.
int evaluate(sj::Device device) {
  const Model model = make_model();
  const sj::Program program = compile(model, device);
  std::printf("%s\n", program.explain().c_str());

  std::mt19937 random(1);
  int wrong = 0;
  for (const Size size : {Size{3, 77}, largest, Size{1, 1}, Size{5, 64}}) {
    std::vector<sj::DeviceTensor> buffers;
    std::vector<void*> pointers;
    const auto new_buffer = [&](const Node& node, sj::DType dtype) {
      pointers.push_back(
          buffers.emplace_back(sj::DeviceTensor::empty(device, node.extents_at(size), dtype)).data());
      return buffers.back();
    };
    std::vector<Values> expected;
    for (const Node& node : model.nodes) {
      if (node.operation == Operation::tokens) {
        expected.push_back(upload<std::int32_t>(new_buffer(node, sj::DType::i32),
                                                std::uniform_int_distribution<std::int32_t>(0, words - 1),
                                                random));
      } else if (node.operation == Operation::input) {
        expected.push_back(upload<float>(new_buffer(node, sj::DType::f32),
                                         std::uniform_real_distribution<float>(-1, 1), random));
      } else {
        expected.push_back(reference(model, expected, static_cast<int>(expected.size()), size));
      }
    }
    const sj::DeviceTensor result = new_buffer(model.nodes.back(), sj::DType::f32);

    const std::array extents = {size.batch, size.length};
    const auto workspace = sj::DeviceTensor::empty(
        device, {static_cast<std::int64_t>(program.workspace_size(extents))}, sj::DType::u8);
    const char* method =
        replay(program, {.pointers = pointers, .extents = extents, .workspace = workspace.data()});

    std::vector<float> values(expected.back().size());
    result.copy_to_host(values.data(), values.size() * sizeof(float));
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (!(std::abs(values[k] - expected.back()[k]) <= 1e-6 + 1e-5 * std::abs(expected.back()[k]))) ++wrong;
    }
    std::printf("batch %ld of length %ld on %s, %s: %d wrong\n", size.batch, size.length,
                sj::to_string(device).c_str(), method, wrong);
  }
  sj::check_indices(device);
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
