#include "analysis/notes.hpp"

#include <fmt/format.h>

#include "core/dtype.hpp"
#include "ir/slice.hpp"
#include "ir/types.hpp"

namespace scalarjit::analysis {
namespace {

using ir::Id;
using ir::none;

/// A `double` constant, and the first instruction in which it makes a `float` a `double`.
std::pair<Id, Id> find_double_constant(const ir::Program& program) {
  const ir::Slice live = live_code(program);
  std::vector<Id> constant_in(program.size(), none);  // For a value that is made of constants alone.
  for (Id id = 0; id < program.size(); ++id) {
    const ir::Instruction& own = program[id];
    if (!live[id] || own.type != DType::f64 || own.op == ir::Op::cast) continue;
    if (own.op == ir::Op::constant) constant_in[id] = id;
    const auto has_constant =
        std::ranges::find_if(own.inputs, [&](Id input) { return constant_in[input] != none; });
    if (has_constant == own.inputs.end()) continue;
    const auto is_float = [&](Id input) {
      return program[input].op != ir::Op::constant &&
             ir::promoted(program[input].type.value_or(DType::f64)) == DType::f32;
    };
    if (std::ranges::any_of(own.inputs, is_float)) return {constant_in[*has_constant], id};
    constant_in[id] = constant_in[*has_constant];
  }
  return {none, none};
}

}  // namespace

std::vector<std::string> notes_on_speed(const ir::Program& program) {
  std::vector<std::string> notes;
  const auto has_doubles = [](const ir::Operand& operand) {
    return operand.type == DType::f64 || operand.type == DType::c128;
  };
  if (const auto [constant, user] = find_double_constant(program);
      user != none && std::ranges::none_of(program.operands, has_doubles)) {
    const std::string_view spelling = program[constant].name;
    notes.push_back(fmt::format(
        "{} in {} is a double, so the arithmetic around it runs in f64, which is much slower; write {}",
        spelling, program[user].where.line(),
        spelling[0] > '9' ? fmt::format("float({})", spelling) : fmt::format("{}f", spelling)));
  }
  if (program.opaque_text) {
    const lex::Token& token = program.source->tokens[program.opaque_text->first_declined];
    notes.push_back(
        fmt::format("{} is outside the subset that the library understands, at '{}', so that statement and "
                    "those that share "
                    "its names run as written, and may be slower",
                    token.source != nullptr ? token.location().line() : "the text", token.text));
  }
  return notes;
}

}  // namespace scalarjit::analysis
