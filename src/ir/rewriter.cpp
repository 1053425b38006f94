#include "ir/rewriter.hpp"

namespace scalarjit::ir {

Program Rewriter::apply(const Rule& rule) {
  std::vector<Id> unfinished;
  for (Id id = 0; id < old_.size(); ++id) {
    const Id first_new = program().size();
    scope = (*this)(old_[id].scope);
    where = old_[id].where;
    mapped_[id] = rule(id);
    if (mapped_[id] != none) label(mapped_[id], old_[id].label);
    if (mapped_[id] >= first_new && old_[id].looks_ahead()) unfinished.push_back(id);
  }
  for (const Id id : unfinished) close(mapped_[id], mapped_[old_[id].inputs.back()]);
  return finish();
}

Instruction Rewriter::translated(Id old) const {
  Instruction instruction = old_[old];
  if (instruction.looks_ahead()) instruction.inputs.pop_back();
  for (Id& input : instruction.inputs) input = mapped_[input];
  instruction.like = (*this)(instruction.like);
  return instruction;
}

}  // namespace scalarjit::ir
