#include "compile.hpp"

#include <functional>
#include <map>

namespace example {
namespace {

constexpr int buffer_alignment = 256;

/// How the step's output sees a node's elements.
using View = std::function<sj::StridedShape(const sj::StridedShape&)>;

bool reduces(const Node& node) {
  return node.operation == Operation::softmax || node.operation == Operation::norm;
}

sj::DType type_of(const Node& node) {
  return node.operation == Operation::tokens ? sj::DType::i32 : sj::DType::f32;
}

/// Inputs, the result and nodes with several users get a buffer. So do those that no view can pass through.
/// The others are computed where they are used.
std::vector<bool> choose_buffers(const Model& model) {
  std::vector<int> users(model.nodes.size());
  for (const Node& node : model.nodes) {
    for (const int argument : node.arguments) ++users[argument];
  }
  std::vector<bool> has_buffer(users.size());
  for (std::size_t id = 0; id < users.size(); ++id) {
    const Node& node = model.nodes[id];
    has_buffer[id] =
        users[id] != 1 || node.arguments.empty() || reduces(node) || node.operation == Operation::gather;
  }
  return has_buffer;
}

/// The expression for a node. Views cost nothing: they sink to the buffers and become their strides.
std::string fuse(const Model& model, const std::vector<bool>& has_buffer, int id, const View& view,
                 Step& step) {
  const Node& node = model.nodes[id];
  if (has_buffer[id] && id != step.nodes[0]) {
    step.nodes.push_back(id);
    step.layouts.push_back({type_of(node), view(sj::StridedShape::row_major(node.extents))});
    return "*x" + std::to_string(step.nodes.size() - 1);
  }

  if (node.operation == Operation::gather) {
    // The table is read by coordinates, so it keeps its own shape.
    const Extents& table = model.nodes[node.arguments[0]].extents;
    step.nodes.push_back(node.arguments[0]);
    step.layouts.push_back({sj::DType::f32, {table[1], table[2]}});
    return "x1(" + fuse(model, has_buffer, node.arguments[1], view, step) + ", i2)";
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

/// A reduction reads its row once, however many passes its text takes.
std::string statement(const Node& node, const std::string& value) {
  const std::string start = "float v = " + value + "; ";
  switch (node.operation) {
    case Operation::softmax: return start + "float e = exp(v - reduce_max(v)); *x0 = e / reduce_sum(e)";
    case Operation::norm: return start + "*x0 = (v - reduce_mean(v)) * rsqrt(reduce_var(v) + 1e-5f)";
    default: return "*x0 = " + value;
  }
}

/// One op serves every size. Buffers are dense at the current length, so their strides follow it.
sj::Preparation preparation_of(const Model& model, const Step& step) {
  const Node& node = model.nodes[step.nodes[0]];
  sj::KernelOptions options;
  if (reduces(node)) options.reduce_axes = {-1};
  sj::Preparation preparation{
      sj::ScalarKernel(step.expression, options),
      step.layouts,
      {.dynamic = {{0, largest.batch}, {node.sequence_axis, largest.length}}, .alignment = buffer_alignment}};
  for (int operand = 0; operand < std::ssize(step.nodes); ++operand) {
    if (model.nodes[step.nodes[operand]].sequence_axis != no_axis)
      preparation.options.strides.push_back({operand});
  }
  return preparation;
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
    if (model.nodes[id].arguments.empty()) place(id);
  }
  for (const Step& step : program.steps) {
    place(step.nodes[0]);
    for (const int id : step.nodes) {
      const bool is_kept = id == step.nodes[0] || model.nodes[id].arguments.empty();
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
    if (!has_buffer[id] || node.arguments.empty()) continue;
    Step step{"", {id}, {{sj::DType::f32, sj::StridedShape::row_major(node.extents)}}};
    step.expression = statement(node, fuse(model, has_buffer, id, std::identity(), step));
    preparations.push_back(preparation_of(model, step));
    program.steps.push_back(step);
  }
  plan_memory(model, program);
  program.ops = sj::prepare_all(device, preparations);
  program.workspace_offset = program.arena_size;
  for (const sj::PreparedOp& op : program.ops) {
    const auto floats = static_cast<std::int64_t>((op.workspace_size() + sizeof(float) - 1) / sizeof(float));
    program.arena_size = std::max(program.arena_size, program.workspace_offset + floats);
  }
  return program;
}

}  // namespace example
