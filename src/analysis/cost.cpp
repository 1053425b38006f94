#include "analysis/cost.hpp"

#include <algorithm>

#include "analysis/loops.hpp"
#include "ir/builtins.hpp"

namespace scalarjit::analysis {
namespace {

using ir::Id;
using ir::Op;

double rounds_of(const ir::Program& program, Id loop) {
  if (program.integer(program[program[loop].inputs[0]].inputs[0]) == 0) return 1;
  const std::optional<CountedLoop> counted = counted_loop(program, loop);
  const std::optional<std::int64_t> first = counted ? program.integer(counted->first) : std::nullopt;
  const std::optional<std::int64_t> bound = counted ? program.integer(counted->bound) : std::nullopt;
  if (!counted || !first || !bound) return ir::rounds_of_unknown_loop;
  return std::max(1.0, counted->rounds(static_cast<double>(*bound) - static_cast<double>(*first)));
}

bool divides(const ir::Instruction& own) { return own.is(Op::binary, "/") || own.is(Op::binary, "%"); }

double work_of_one(const ir::Program& program, Id id) {
  constexpr double small_call = 4;
  const ir::Instruction& own = program[id];
  switch (own.op) {
    case Op::unary:
    case Op::select:
    case Op::branch: return 1;
    case Op::binary: return divides(own) ? ir::work_of_division : 1;
    case Op::call:
    case Op::atomic: return ir::builtin(own.name).work;
    case Op::construct: return own.inputs.empty() ? 0 : small_call;
    case Op::member:
    case Op::place:
    case Op::update:
    case Op::scan:
    case Op::reduce: return small_call;
    case Op::opaque: return program.opaque_of(id).work;
    default: return 0;
  }
}

}  // namespace

double work_of(const ir::Program& program, const ir::Slice& slice) {
  std::vector<double> runs(program.size());  // How often the inside of each scope runs.
  double work = 0;
  for (Id id = 0; id < program.size(); ++id) {
    const double count = program[id].scope == ir::none ? 1 : runs[program[id].scope];
    runs[id] = program[id].op == Op::loop ? count * rounds_of(program, id) : count;
    if (slice[id]) work += count * work_of_one(program, id);
  }
  return work;
}

double work_of_coordinate(const ir::Program& program, Id coordinate) {
  const ir::Slice slice = slice_of(program, {&coordinate, 1});
  double work = 0;
  for (Id id = 0; id <= coordinate; ++id) {
    const ir::Instruction& own = program[id];
    if (!slice[id]) continue;
    const bool is_quick = own.is(Op::call, "wrap") || own.is(Op::call, "reflect");  // Within one period.
    work += divides(own)          ? (may_trap(program, own) ? 24 : 3)
            : is_quick            ? 5
            : own.op == Op::place ? 8
                                  : work_of_one(program, id);
  }
  return work;
}

}  // namespace scalarjit::analysis
