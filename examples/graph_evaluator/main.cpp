// A graph evaluator with no kernels of its own. It fuses elementwise nodes and views into gathers, reductions
// and each other, plans its buffers, prepares once, replays at several batch sizes and sequence lengths, and
// checks itself against plain loops.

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

/// Embeds tokens, normalises them, and weighs each channel over the sequence.
Model make_model() {
  using enum Operation;
  Model model;
  const int ids = model.tokens();
  const int table = model.input({1, words, width});
  const int positions = model.input({1, largest.length, width}, 1);
  const int gain = model.input({1, 1, width});
  const int sharpness = model.input({1, width, 1});
  const int normed = model.apply(norm, {model.apply(add, {model.gather(table, ids), positions})});
  const int scaled = model.apply(relu, {model.apply(multiply, {normed, gain})});
  const int mixed = model.apply(add, {scaled, model.apply(mirror, {scaled})});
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
  const Program program = compile(model, device);
  for (const Step& step : program.steps) std::printf("%s\n", step.expression.c_str());
  std::printf("%zu nodes in %zu kernels and %ld floats\n", model.nodes.size(), program.steps.size(),
              program.arena_size);
  const auto arena = sj::DeviceTensor::empty(device, {program.arena_size}, sj::DType::f32);
  const Replay replay = make_replay(program, arena);
  const int result = static_cast<int>(model.nodes.size()) - 1;

  std::mt19937 random(1);
  int wrong = 0;
  for (const Size size : {Size{3, 77}, largest, Size{1, 1}, Size{5, 64}}) {
    const auto buffer_of = [&](int id) {
      const std::int64_t count = sj::StridedShape::row_major(model.nodes[id].extents_at(size)).count();
      return arena.slice(0, program.offsets[id], program.offsets[id] + count);
    };
    std::vector<Values> expected;
    for (int id = 0; id <= result; ++id) {
      if (model.nodes[id].operation == Operation::tokens) {
        expected.push_back(upload<std::int32_t>(
            buffer_of(id), std::uniform_int_distribution<std::int32_t>(0, words - 1), random));
      } else if (model.nodes[id].operation == Operation::input) {
        expected.push_back(
            upload<float>(buffer_of(id), std::uniform_real_distribution<float>(-1, 1), random));
      } else {
        expected.push_back(reference(model, expected, id, size));
      }
    }

    replay.run(size);

    std::vector<float> values(expected[result].size());
    buffer_of(result).copy_to_host(values.data(), values.size() * sizeof(float));
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (!(std::abs(values[k] - expected[result][k]) <= 1e-6 + 1e-5 * std::abs(expected[result][k])))
        ++wrong;
    }
    std::printf("batch %ld of length %ld on %s, %s: %d wrong\n", size.batch, size.length,
                sj::to_string(device).c_str(), replay.method, wrong);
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
