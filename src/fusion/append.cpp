#include "fusion/append.hpp"

namespace scalarjit::fusion {

using ir::Id;
using ir::Op;

std::vector<Id> append(ir::Builder& builder, const ir::Program& program, const ir::Slice& slice,
                       const AppendRule& rule) {
  const Id outer = builder.scope;
  std::vector<Id> mapped(program.size(), ir::none);
  const auto add = [&](Id id) {
    ir::Instruction own = program[id];
    if (own.looks_ahead()) own.inputs.pop_back();
    for (Id& input : own.inputs) input = mapped[input];
    own.where = {};
    builder.scope = own.scope == ir::none ? outer : mapped[own.scope];
    mapped[id] = rule(id, own);
  };
  // What stands in for a leaf may be code, which must come before any scope that uses it.
  for (const bool takes_leaves : {true, false}) {
    for (Id id = 0; id < program.size(); ++id) {
      if (slice[id] && program[id].is_leaf() == takes_leaves) add(id);
    }
  }
  for (Id id = 0; id < program.size(); ++id) {
    if (slice[id] && program[id].looks_ahead()) builder.close(mapped[id], mapped[program[id].inputs.back()]);
  }
  builder.scope = outer;
  return mapped;
}

bool names_table(const ir::Instruction& instruction) {
  const Op op = instruction.op;
  return (op == Op::place || op == Op::extent || op == Op::size) && instruction.number != ir::whole_call;
}

Id add_binary(ir::Builder& builder, Id left, std::string_view sign, Id right) {
  return builder.add({.op = Op::binary, .inputs = {left, right}, .name = sign});
}

Id add_scalar(ir::Builder& builder, std::vector<ScalarSource>& sources, const ScalarSource& source,
              DType type) {
  const auto* argument = std::get_if<ScalarArgument>(&source);
  for (int k = 0; k < std::ssize(sources) && argument != nullptr; ++k) {
    const auto* known = std::get_if<ScalarArgument>(&sources[k]);
    if (known != nullptr && known->number == argument->number && builder.program().scalars[k].type == type)
      return builder.add({.op = Op::scalar, .number = k});
  }
  sources.push_back(source);
  return builder.add({.op = Op::scalar, .number = builder.add_scalar({"", type})});
}

Id add_size(ir::Builder& builder, std::vector<ScalarSource>& sources, std::int64_t size, bool bakes) {
  return bakes ? builder.integer(size, DType::i64) : add_scalar(builder, sources, Scalar(size), DType::i64);
}

}  // namespace scalarjit::fusion
