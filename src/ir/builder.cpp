#include "ir/builder.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/dtype.hpp"
#include "ir/types.hpp"

namespace scalarjit::ir {
namespace {

/// The value that a variable of an integer type has when it is given these bits.
std::int64_t wrapped(std::uint64_t bits, DType type) {
  if (type == DType::boolean) return bits != 0 ? 1 : 0;
  const int spare = 64 - 8 * size_of(type);
  return is_signed_integer(type) ? static_cast<std::int64_t>(bits << spare) >> spare
                                 : static_cast<std::int64_t>(bits << spare >> spare);
}

/// For two values of `type`. It leaves alone what C++ does not define, and the largest u64s.
std::optional<std::uint64_t> folded(std::string_view sign, std::int64_t a, std::int64_t b, DType type) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  if (sign == "+") return x + y;
  if (sign == "-") return x - y;
  if (sign == "*") return x * y;
  if (sign == "&") return x & y;
  if (sign == "|") return x | y;
  if (sign == "^") return x ^ y;
  if (type == DType::u64 && (a < 0 || b < 0)) return {};
  if (sign == "/" || sign == "%")
    return b <= 0 ? std::nullopt : std::optional<std::uint64_t>(sign == "/" ? a / b : a % b);
  if (sign == "<<" || sign == ">>")
    return b < 0 || b >= 8 * size_of(type) ? std::nullopt
                                           : std::optional<std::uint64_t>(sign == "<<" ? x << b : a >> b);
  if (sign == "!=") return a != b;
  return sign.find(a < b ? '<' : a > b ? '>' : '=') != std::string_view::npos;
}

/// The value of an operation on integer constants.
std::optional<std::uint64_t> folded(const Program& program, const Instruction& instruction) {
  const auto is_constant = [&](Id id) { return program.integer(id).has_value(); };
  if (!instruction.type || !is_integer(*instruction.type) ||
      !std::ranges::all_of(instruction.inputs, is_constant))
    return {};
  const auto input = [&](std::size_t k) -> const Instruction& { return program[instruction.inputs[k]]; };
  const std::string_view sign = instruction.name;
  if (instruction.op == Op::cast) return input(0).number;
  if (instruction.op == Op::unary) {
    const auto bits = static_cast<std::uint64_t>(input(0).number);
    return sign == "-" ? 0 - bits : sign == "~" ? ~bits : sign == "!" ? std::uint64_t{bits == 0} : bits;
  }
  if (instruction.op != Op::binary) return {};
  if (sign == "<<" || sign == ">>") return folded(sign, input(0).number, input(1).number, *instruction.type);
  const DType type = common_type(input(0).type.value_or(DType::i32), input(1).type.value_or(DType::i32));
  return folded(sign, wrapped(input(0).number, type), wrapped(input(1).number, type), type);
}

}  // namespace

Builder::Builder(const Program& model)
    : program_{model.source, model.is_named, model.operands, model.scalars, {}, model.opaque_text} {}

Id Builder::add(Instruction instruction) {
  instruction.scope = instruction.is_leaf() ? none : scope;
  if (!instruction.where) instruction.where = where;
  instruction.type = type_of(program_, instruction);
  if (instruction.type) instruction.like = none;
  if (const Id simpler = simplified(instruction); simpler != none) return simpler;

  if (is_pure(program_, instruction) || (is_collective(instruction.op) && instruction.opaque == none)) {
    const auto& [op, inputs, name, number, type, like, opaque, own_scope, location, label, along] =
        instruction;
    Id& known = values_.try_emplace({op, inputs, name, number, type, like, along}, none).first->second;
    if (known != none && is_visible(known)) return known;
    known = program_.size();
  }
  program_.code.push_back(std::move(instruction));
  return program_.size() - 1;
}

Id Builder::integer(std::int64_t value, DType type) {
  return add({.op = Op::constant, .number = wrapped(value, type), .type = type});
}

Id Builder::cast(Id value, DType type) { return add({.op = Op::cast, .inputs = {value}, .type = type}); }

int Builder::add_operand(Operand operand) {
  program_.operands.push_back(std::move(operand));
  return static_cast<int>(program_.operands.size()) - 1;
}

int Builder::add_scalar(Scalar scalar) {
  program_.scalars.push_back(std::move(scalar));
  return static_cast<int>(program_.scalars.size()) - 1;
}

void Builder::label(Id id, std::string_view name) {
  Instruction& own = program_.code[id];
  if (own.label.empty() && !own.is_leaf()) own.label = name;
}

Id Builder::simplified(const Instruction& instruction) {
  const std::vector<Id>& inputs = instruction.inputs;
  if (instruction.op == Op::cast) {
    const Instruction& value = program_[inputs[0]];
    const bool has_that_type = instruction.type
                                   ? value.type == instruction.type
                                   : inputs[0] == instruction.like || value.like == instruction.like;
    if (has_that_type) return inputs[0];
    if (instruction.number == 1 && instruction.type && value.type) {
      instruction.where.reject(fmt::format(
          "this is of type {}, but the reference or the template's parameter that takes it needs {}",
          cpp_name_of(*value.type), cpp_name_of(*instruction.type)));
    }
  }
  if (instruction.op == Op::join) {
    if (inputs[1] == inputs[2]) return inputs[1];
    // The flags that stand for `return` and `break` mostly come to this.
    if (instruction.type == DType::boolean && program_.integer(inputs[1]) && program_.integer(inputs[2])) {
      const Id condition = program_[inputs[0]].inputs[0];
      return program_.integer(inputs[1]) == 1 ? cast(condition, DType::boolean)
                                              : add({.op = Op::unary, .inputs = {condition}, .name = "!"});
    }
  }
  const std::optional<std::uint64_t> bits = folded(program_, instruction);
  return bits && instruction.type ? integer(static_cast<std::int64_t>(*bits), *instruction.type) : none;
}

bool Builder::is_visible(Id id) const {
  const Id own = program_[id].scope;
  return own == scope || (scope != none && program_.is_within(scope, own));
}

}  // namespace scalarjit::ir
