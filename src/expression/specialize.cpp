#include "expression/specialize.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "ir/rewriter.hpp"

namespace scalarjit {
namespace {

/// A copy converts as `convert` does, which also takes a complex number to a real one.
ir::Program as_conversion(const ir::Program& program, DType to, DType from) {
  if (is_pair(to) || is_pair(from)) {
    fail(ErrorCode::type,
         "a copy cannot turn {} into {}, because a pair holds two values; unpack one with '*x0 = x2->low(); "
         "*x1 = x2->high()', "
         "and pack one with '*x0 = {{*x1, *x2}}'",
         name_of(from), name_of(to));
  }
  ir::Rewriter rewriter(program);
  return rewriter.apply([&](ir::Id id) {
    if (program[id].op != ir::Op::cast) return rewriter.copy(id);
    return rewriter.add(
        {.op = ir::Op::call, .inputs = rewriter.translated(id).inputs, .name = "convert", .type = to});
  });
}

Expression specialized(const Expression& untyped, const Specialization& wanted) {
  Expression typed = untyped;
  typed.specializations = nullptr;
  typed.untyped = &untyped;
  ir::Program& program = typed.program;
  const std::vector<std::optional<DType>> types(wanted.dtypes.begin(), wanted.dtypes.end());
  program = rewrite::with_types(program, types);
  if (untyped.uses.uses_any_axis) {
    program = rewrite::resolve_axes(program, wanted.rank);
    typed.variant += fmt::format("rank {}; ", wanted.rank);
  }
  if (typed.is_copy && types[0] != types[1])
    program = as_conversion(program, wanted.dtypes[0], wanted.dtypes[1]);
  if (!std::ranges::all_of(typed.kinds, is_ordinary)) {
    program = rewrite::fuse_padding(rewrite::widen_coordinates(program));
    program = rewrite::make_updates_atomic(program, wanted.long_axes);
    for (ir::Id id = 0; id < program.size(); ++id) {
      if (program[id].op == ir::Op::store) typed.variant += fmt::format("plain store {}; ", id);
    }
  }
  if (!typed.passes.empty()) {
    program = rewrite::merge_passes(program, wanted.merges);
    for (const ir::Instruction& own : program.code) {
      if (own.op == ir::Op::reduce) typed.variant.append(own.name).append("; ");
    }
  }
  if (!typed.fast_math) program = rewrite::share_reciprocals(program);
  analyze(typed);
  return typed;
}

}  // namespace

Specializations::~Specializations() {
  for (Entry* entry = first_; entry != nullptr;) delete std::exchange(entry, entry->next);
}

const Expression& Specializations::find_or_make(const Expression& untyped, const Specialization& wanted) {
  std::unique_ptr<Entry> fresh;
  for (Entry* first = first_;;) {
    for (const Entry* entry = first; entry != nullptr; entry = entry->next) {
      if (entry->key == wanted) return entry->expression;
    }
    if (!fresh) fresh = std::make_unique<Entry>(Entry{wanted, specialized(untyped, wanted)});
    fresh->next = first;
    if (first_.compare_exchange_strong(first, fresh.get())) return fresh.release()->expression;
  }
}

std::shared_ptr<const Expression> specialize(const std::shared_ptr<const Expression>& expression,
                                             Specialization wanted) {
  const Expression& untyped = expression->untyped != nullptr ? *expression->untyped : *expression;
  if (std::ranges::count(untyped.kinds, OperandKind::indexed_out) == 0) wanted.long_axes = 0;
  if (!untyped.uses.uses_any_axis) wanted.rank = 0;
  if (untyped.passes.size() < 3) wanted.merges = {};
  return {expression, &untyped.specializations->find_or_make(untyped, wanted)};
}

}  // namespace scalarjit
