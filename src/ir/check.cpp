#include "ir/check.hpp"

#include <fmt/format.h>

#include "core/kinds.hpp"
#include "ir/builtins.hpp"

namespace scalarjit::ir {
namespace {

/// Unset where any number will do.
std::optional<std::size_t> inputs_of(const Instruction& instruction) {
  if (instruction.is_leaf()) return 0;
  switch (instruction.op) {
    case Op::construct:
    case Op::call:
    case Op::place:
    case Op::atomic:
    case Op::opaque: return {};
    case Op::scan:
    case Op::reduce: return instruction.opaque == none ? std::optional<std::size_t>(1) : std::nullopt;
    case Op::binary:
    case Op::store:
    case Op::update:
    case Op::carry:
    case Op::after: return 2;
    case Op::select:
    case Op::join: return 3;
    default: return 1;
  }
}

/// What the first input must be, if it is no plain value.
std::optional<Op> first_input_of(Op op) {
  if (is_access(op)) return Op::place;
  if (op == Op::otherwise || op == Op::join) return Op::branch;
  if (op == Op::loop) return Op::test;
  return op == Op::after ? std::optional(Op::loop) : std::nullopt;
}

bool has_value(const Instruction& instruction) {
  const Op op = instruction.op;
  if (op == Op::call) return builtin(instruction.name).result != Result::nothing;
  return op != Op::store && op != Op::test && op != Op::output && op != Op::opaque &&
         (!is_scope(op) || op == Op::update);
}

/// Whether input k is sure to have been worked out when it is needed. Some are needed at the end of a scope.
bool is_in_reach(const Program& program, Id id, std::size_t k) {
  const Instruction& user = program[id];
  const Id home = program[user.inputs[k]].scope;
  const bool looks_ahead = user.looks_ahead() && k + 1 == user.inputs.size();
  if (!looks_ahead && user.inputs[k] >= id) return false;
  if (user.op == Op::join && k == 1 && home == user.inputs[0]) return true;
  if (user.op == Op::join && k == 2 && home != none && program[home].op == Op::otherwise &&
      program[home].inputs[0] == user.inputs[0])
    return true;
  if (user.op == Op::after && k == 1 && home == user.inputs[0])
    return user.inputs[1] < program[home].inputs[0];
  if (user.op == Op::carry && k == 0 && home == user.scope) return false;
  return program.is_within(id, home) || (looks_ahead && home == id);
}

std::string_view flaw_of(const Program& program, Id id, bool is_typed) {
  const Instruction& own = program[id];
  if (own.scope != none && (own.scope >= id || !is_scope(program[own.scope].op))) return "is in no scope";
  if (own.inputs.size() != inputs_of(own).value_or(own.inputs.size()))
    return "has the wrong number of inputs";
  for (std::size_t k = 0; k < own.inputs.size(); ++k) {
    if (own.inputs[k] < 0 || own.inputs[k] >= program.size() || !is_in_reach(program, id, k))
      return "has an input that may not have been worked out";
    const Instruction& input = program[own.inputs[k]];
    const std::optional<Op> wanted = k == 0 ? first_input_of(own.op) : std::nullopt;
    if (wanted ? input.op != *wanted : own.opaque == none && (!has_value(input) || input.op == Op::place))
      return "has an input of the wrong sort";
  }
  if ((own.op == Op::carry || own.op == Op::test) && (own.scope == none || program[own.scope].op != Op::loop))
    return "is not directly in a loop";
  if ((own.is_leaf() || own.op >= Op::reduce) && own.scope != none) return "is not at the top level";
  if (!is_typed) return {};
  if (has_value(own) && own.opaque == none && !own.type) return "has no type";
  if (own.op == Op::carry && program[own.inputs[1]].type != own.type) return "changes its type";
  if (own.op == Op::output && program[own.inputs[0]].type != program.operands[own.number].type)
    return "has another type than its operand";
  if (is_access(own.op) && is_ordinary(program.operands[program.table_of(id)].kind))
    return "gives coordinates to an ordinary operand";
  return {};
}

}  // namespace

std::string find_flaw(const Program& program) {
  const bool is_typed =
      std::ranges::all_of(program.operands, [](const Operand& each) { return each.type.has_value(); });
  for (Id id = 0; id < program.size(); ++id) {
    if (const std::string_view flaw = flaw_of(program, id, is_typed); !flaw.empty())
      return fmt::format("instruction {} {}", id, flaw);
  }
  return {};
}

}  // namespace scalarjit::ir
