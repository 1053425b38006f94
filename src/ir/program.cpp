#include "ir/program.hpp"

#include <fmt/format.h>

#include "core/dtype.hpp"
#include "core/kinds.hpp"
#include "ir/builtins.hpp"
#include "scalarjit/strided_shape.hpp"

namespace scalarjit::ir {

std::vector<int> Along::axes() const {
  std::vector<int> named;
  for (int axis = -max_rank; axis < max_rank; ++axis) {
    if (axis < 0 ? has_bit(from_end, -1 - axis) : has_bit(from_start, axis)) named.push_back(axis);
  }
  return named;
}

void Along::add(std::optional<std::int64_t> axis, lex::Location where) {
  if (!axis) where.reject("along takes one or more integer constants, as in along(0, -1)");
  if (*axis < -max_rank || *axis >= max_rank)
    where.reject(
        fmt::format("no call has an axis {}; give one from {} to {}", *axis, -max_rank, max_rank - 1));
  std::uint32_t& named = *axis < 0 ? from_end : from_start;
  const std::uint32_t own = bit(*axis < 0 ? -1 - *axis : *axis);
  if ((named & own) != 0) where.reject(fmt::format("along names axis {} twice; give each axis once", *axis));
  named |= own;
}

std::optional<std::int64_t> Program::integer(Id id) const {
  const Instruction& own = code[id];
  return own.op == Op::constant && own.name.empty() ? std::optional(own.number) : std::nullopt;
}

bool Program::is_within(Id id, Id scope) const {
  Id own = code[id].scope;
  while (own != none && own != scope) own = code[own].scope;
  return own == scope;
}

std::uint32_t written_tables(const Program& program) {
  std::uint32_t tables = 0;
  for (int k = 0; k < std::ssize(program.operands); ++k) {
    const OperandKind kind = program.operands[k].kind;
    if (!is_ordinary(kind) && is_written(kind)) tables |= bit(k);
  }
  return tables;
}

bool is_pure(const Program& program, const Instruction& instruction) {
  if (instruction.op == Op::load || instruction.op == Op::load_or_zero) {
    const OperandKind kind = program.operands[program[instruction.inputs[0]].number].kind;
    return kind != OperandKind::automatic && !is_written(kind);
  }
  return instruction.op <= Op::contains && !has_effect(program, instruction);
}

bool has_effect(const Program& program, const Instruction& instruction) {
  if (instruction.opaque != none) {
    const Opaque& piece = program.opaque_text->pieces[instruction.opaque];
    return piece.effect != lex::nowhere ||
           ((piece.scatters | piece.other_uses) & written_tables(program)) != 0;
  }
  if (instruction.op == Op::call) return builtin(instruction.name).result == Result::nothing;
  return instruction.op >= Op::store && instruction.op <= Op::update;
}

bool may_trap(const Program& program, const Instruction& instruction) {
  const bool divides = instruction.is(Op::binary, "/") || instruction.is(Op::binary, "%");
  return divides && (!instruction.type || is_integer(*instruction.type)) &&
         program.integer(instruction.inputs[1]).value_or(0) <= 0;
}

}  // namespace scalarjit::ir
