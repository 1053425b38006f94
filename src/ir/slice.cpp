#include "ir/slice.hpp"

#include "core/kinds.hpp"

namespace scalarjit::ir {

Slice slice_of(const Program& program, std::span<const Id> roots, const std::function<bool(Id)>& is_given) {
  Slice slice(program.size());
  std::vector<Id> waiting(roots.begin(), roots.end());
  while (!waiting.empty()) {
    const Id id = waiting.back();
    waiting.pop_back();
    if (id == none || slice[id]) continue;
    slice[id] = true;
    if (is_given && is_given(id)) continue;
    waiting.insert(waiting.end(), program[id].inputs.begin(), program[id].inputs.end());
    waiting.push_back(program[id].scope);
  }
  return slice;
}

std::vector<Id> roots_of(const Program& program) {
  std::vector<Id> roots;
  for (Id id = 0; id < program.size(); ++id) {
    const Op op = program[id].op;
    const bool checks = op == Op::load && !is_raw(program.operands[program.table_of(id)].kind);
    if (checks || op == Op::output || op == Op::opaque ||
        (!is_collective(op) && has_effect(program, program[id])))
      roots.push_back(id);
  }
  return roots;
}

Slice live_code(const Program& program) {
  std::vector<Id> roots = roots_of(program);
  for (Id id = 0; id < program.size(); ++id) {
    if (is_collective(program[id].op)) roots.push_back(id);
  }
  return slice_of(program, roots);
}

}  // namespace scalarjit::ir
