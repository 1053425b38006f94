#include "gradient/shifts.hpp"

#include <algorithm>
#include <optional>

namespace scalarjit::gradient {
namespace {

using ir::Id;
using ir::Op;

/// When the maximum grows by d, a value v becomes `v * exp(scale * d) + offset * d`. One of the two is 0.
struct Response {
  int offset = 0;
  int scale = 0;

  bool operator==(const Response&) const = default;
};

std::optional<Response> response_of_binary(std::string_view sign, Response a, Response b) {
  const int direction = sign == "+" || sign == "*" ? 1 : -1;
  if ((sign == "+" || sign == "-") && a.scale == b.scale)
    return Response{.offset = a.offset + direction * b.offset, .scale = a.scale};
  if ((sign == "*" || sign == "/") && a.offset == 0 && b.offset == 0)
    return Response{.scale = a.scale + direction * b.scale};
  return {};
}

/// Unset where it has another form. Some input responds.
std::optional<Response> response_of(const ir::Instruction& own, std::span<const Response> inputs) {
  const lex::Token name{.text = own.name};
  const Response first = inputs[0];
  if (own.op == Op::binary) return response_of_binary(own.name, first, inputs[1]);
  if (own.op == Op::join && first == Response{} && inputs[1] == inputs[2]) return inputs[1];
  if (own.op == Op::cast && (own.type == DType::f32 || own.type == DType::f64)) return first;
  if (name.is_any({"exp", "expf", "__expf"}) && first.scale == 0) return Response{.scale = first.offset};
  if (name.is_any({"log", "logf", "__logf"}) && first.offset == 0) return Response{.offset = first.scale};
  if (name.is("reduce_sum") && first.offset == 0) return first;
  return {};
}

}  // namespace

bool is_only_a_shift(const Request& request, std::span<const Id> endings, Id maximum) {
  const ir::Program& program = request.program;
  if (!program[maximum].is(Op::reduce, "reduce_max")) return false;
  std::vector<std::optional<Response>> responses(program.size(), Response{});
  const auto stays = [&](Id id) { return responses[id] == Response{}; };
  responses[maximum] = Response{.offset = 1};
  for (Id id = maximum + 1; id < program.size(); ++id) {
    const ir::Instruction& own = program[id];
    if (std::ranges::all_of(own.inputs, stays) && (own.scope == ir::none || stays(own.scope))) continue;
    std::vector<Response> inputs;
    for (const Id input : own.inputs) {
      if (const std::optional<Response> known = responses[input]) inputs.push_back(*known);
    }
    const bool is_known =
        inputs.size() == own.inputs.size() && (own.scope == ir::none || stays(own.scope)) &&
        (own.op != Op::reduce || axes_of(own, request.axes) == axes_of(program[maximum], request.axes));
    responses[id] = is_known ? response_of(own, inputs) : std::nullopt;
  }
  const auto loops_back = [&](const ir::Instruction& own) {
    return own.looks_ahead() && !stays(own.inputs.back());
  };
  return std::ranges::all_of(endings, stays) && std::ranges::none_of(program.code, loops_back);
}

}  // namespace scalarjit::gradient
