#include "ir/dump.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "ir/slice.hpp"

namespace scalarjit::ir {
namespace {

std::string_view mnemonic_of(Op op) {
  constexpr std::array names = {
      "constant", "element",      "scalar",    "index",  "size",   "extent", "coordinate", "unary",
      "binary",   "cast",         "construct", "member", "call",   "select", "place",      "contains",
      "load",     "load_or_zero", "store",     "atomic", "update", "branch", "otherwise",  "join",
      "loop",     "carry",        "test",      "after",  "reduce", "scan",   "output",     "opaque"};
  static_assert(names.size() == static_cast<std::size_t>(Op::opaque) + 1);
  return names.at(static_cast<std::size_t>(op));
}

std::string owner_of(const Program& program, const Instruction& instruction) {
  return instruction.number == whole_call ? "call" : program.operands[instruction.number].name;
}

std::string leaf_text(const Program& program, const Instruction& leaf) {
  switch (leaf.op) {
    case Op::constant: return leaf.name.empty() ? std::to_string(leaf.number) : std::string(leaf.name);
    case Op::scalar: return program.scalars[leaf.number].name;
    case Op::index: return leaf.number == flat_index ? "i" : fmt::format("i{}", leaf.number);
    case Op::size: return owner_of(program, leaf) + ".size";
    default: return owner_of(program, leaf);
  }
}

/// What stands between an instruction's name and its inputs.
std::string detail_of(const Program& program, Id id) {
  const Instruction& own = program[id];
  if (own.opaque != none)
    return fmt::format("{:?}", lex::spelling_of(program.source->tokens.within(program.opaque_of(id).tokens)));
  if (own.op == Op::load && own.number == sure_load) return "sure";
  if (own.op == Op::place) return owner_of(program, own) + (own.name == "[" ? "[]" : "");
  return own.op == Op::extent || own.op == Op::output ? owner_of(program, own) : std::string(own.name);
}

}  // namespace

std::string dump(const Program& program) {
  const Slice live = live_code(program);
  std::vector<std::string> names(program.size());
  for (Id id = 0, count = 0; id < program.size(); ++id) {
    if (live[id])
      names[id] = program[id].is_leaf() ? leaf_text(program, program[id]) : fmt::format("%{}", count++);
  }

  std::string text;
  const auto type_text = [](std::optional<DType> type) {
    return type ? fmt::format(": {}", name_of(*type)) : "";
  };
  for (const Operand& operand : program.operands)
    text += fmt::format("{} {}{}\n", name_of(operand.kind), operand.name, type_text(operand.type));
  for (const Scalar& scalar : program.scalars)
    text += fmt::format("scalar {}{}\n", scalar.name, type_text(scalar.type));
  for (Id id = 0; id < program.size(); ++id) {
    const Instruction& own = program[id];
    if (!live[id] || own.is_leaf()) continue;
    for (Id scope = own.scope; scope != none; scope = program[scope].scope) text += "  ";
    std::vector<std::string> words = {std::string(mnemonic_of(own.op)), detail_of(program, id)};
    std::erase(words, "");
    for (const Id input : own.inputs) words.push_back(names[input]);
    if (own.op == Op::scan && own.number == 1) words.emplace_back("exclusive");
    if (!own.along.empty()) words.push_back(fmt::format("along({})", fmt::join(own.along.axes(), ", ")));
    text += fmt::format("{}{} = {}\n", names[id], type_text(own.type), fmt::join(words, " "));
  }
  return text;
}

}  // namespace scalarjit::ir
