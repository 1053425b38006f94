#include "compile.hpp"

#include <functional>
#include <map>

namespace example {
namespace {

constexpr int buffer_alignment = 256;

/// How the step's output sees a node's elements.
using View = std::function<sj::StridedShape(const sj::StridedShape&)>;

/// Inputs, the result and nodes with several users get a buffer. The others are computed where they are used.
std::vector<bool> choose_buffers(const Model& model) {
  std::vector<int> users(model.nodes.size());
  for (const Node& node : model.nodes) {
    for (const int argument : node.arguments) ++users[argument];
  }
  std::vector<bool> has_buffer(users.size());
  for (std::size_t id = 0; id < users.size(); ++id) {
    has_buffer[id] = users[id] != 1 || model.nodes[id].operation == Operation::input;
  }
  return has_buffer;
}

/// The expression for a node. Views cost nothing: they sink to the buffers and become their strides.
std::string fuse(const Model& model, const std::vector<bool>& has_buffer, int id, const View& view,
                 Step& step) {
  const Node& node = model.nodes[id];
  if (has_buffer[id] && id != step.nodes[0]) {
    step.nodes.push_back(id);
    step.layouts.push_back({sj::DType::f32, view(sj::StridedShape::row_major(node.extents))});
    return "*x" + std::to_string(step.nodes.size() - 1);
  }

  const View inner = [&](const sj::StridedShape& shape) {
    if (node.operation == Operation::transpose) return view(shape.permute({0, 2, 1}));
    return view(node.operation == Operation::mirror ? shape.flip(2) : shape.broadcast(node.extents));
  };
  std::vector<std::string> terms;
  terms.reserve(node.arguments.size());
  for (const int argument : node.arguments) terms.push_back(fuse(model, has_buffer, argument, inner, step));
  switch (node.operation) {
    case Operation::add: return "(" + terms[0] + " + " + terms[1] + ")";
    case Operation::multiply: return terms[0] + " * " + terms[1];
    case Operation::relu: return "max(" + terms[0] + ", 0)";
    default: return terms[0];
  }
}

/// Puts each buffer in the first gap that fits, and frees it after the last step that reads it.
void plan_memory(const Model& model, Program& program) {
  std::map<std::int64_t, std::int64_t> taken;  // From a buffer's start to its end.
  program.offsets.resize(model.nodes.size());
  const auto place = [&](std::size_t id) {
    constexpr std::int64_t unit = buffer_alignment / sizeof(float);
    const std::int64_t size =
        (sj::StridedShape::row_major(model.nodes[id].extents).count() + unit - 1) / unit * unit;
    std::int64_t start = 0;
    for (const auto& [begin, end] : taken) {
      if (start + size > begin) start = end;
    }
    taken[program.offsets[id] = start] = start + size;
    program.arena_size = std::max(program.arena_size, start + size);
  };

  std::map<int, const Step*> last_reader;
  for (const Step& step : program.steps) {
    for (const int id : step.nodes) last_reader[id] = &step;
  }
  for (std::size_t id = 0; id < model.nodes.size(); ++id) {
    if (model.nodes[id].operation == Operation::input) place(id);
  }
  for (const Step& step : program.steps) {
    place(step.nodes[0]);
    for (const int id : step.nodes) {
      const bool is_kept = id == step.nodes[0] || model.nodes[id].operation == Operation::input;
      if (!is_kept && last_reader[id] == &step) taken.erase(program.offsets[id]);
    }
  }
}

}  // namespace

Program compile(const Model& model, sj::Device device) {
  Program program;
  std::vector<sj::Preparation> preparations;
  const std::vector<bool> has_buffer = choose_buffers(model);
  for (int id = 0; id < std::ssize(model.nodes); ++id) {
    const Node& node = model.nodes[id];
    if (!has_buffer[id] || node.operation == Operation::input) continue;
    Step step{"*x0 = ", {id}, {{sj::DType::f32, sj::StridedShape::row_major(node.extents)}}};
    step.expression += fuse(model, has_buffer, id, std::identity(), step);
    preparations.push_back({sj::ScalarKernel(step.expression),
                            step.layouts,
                            {.dynamic = {{0, node.extents[0]}}, .alignment = buffer_alignment}});
    program.steps.push_back(step);
  }
  plan_memory(model, program);
  program.ops = sj::prepare_all(device, preparations);
  return program;
}

}  // namespace example
