#include "expression/specialize.hpp"

#include <fmt/format.h>

#include <utility>

#include "analysis/results.hpp"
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
  program = typed_program(untyped, wanted.dtypes, wanted.rank);
  if (untyped.uses.uses_any_axis) typed.variant += fmt::format("rank {}; ", wanted.rank);
  if (untyped.names_axes) {
    program = rewrite::resolve_along(program, {wanted.rank, wanted.stated_axes});
    typed.variant += fmt::format("rank {} axes {}; ", wanted.rank, wanted.stated_axes);
  }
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
  program = rewrite::round_in_place(program);
  analyze(typed);
  return typed;
}

}  // namespace

std::vector<std::optional<DType>> default_types(const Expression& untyped,
                                                std::vector<std::optional<DType>> types) {
  std::optional<DType> first;
  std::optional<DType> first_floating;
  for (std::size_t k = 0; k < types.size(); ++k) {
    const std::optional<DType>& type = types[k];
    if (!type || is_written(untyped.kinds[k])) continue;
    if (!first) first = type;
    if (!first_floating && !is_integer(*type)) first_floating = type;
  }
  const std::vector<std::optional<DType>> assigned =
      analysis::assigned_types(rewrite::with_types(untyped.program, types));
  for (std::size_t k = 0; k < types.size(); ++k) {
    const std::optional<DType> own = assigned[k];
    const bool follows =
        first_floating && (!own || (!is_integer(*own) && is_complex(*own) == is_complex(*first_floating)));
    if (!types[k]) types[k] = follows ? first_floating : own ? own : first;
  }
  return types;
}

ir::Program typed_program(const Expression& untyped, std::span<const DType> dtypes, int rank) {
  const std::vector<std::optional<DType>> types(dtypes.begin(), dtypes.end());
  ir::Program program = rewrite::with_types(untyped.program, types);
  if (untyped.uses.uses_any_axis) program = rewrite::resolve_axes(program, rank);
  return untyped.is_copy && dtypes[0] != dtypes[1] ? as_conversion(program, dtypes[0], dtypes[1]) : program;
}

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
  if (!untyped.uses.uses_any_axis && !untyped.names_axes) wanted.rank = 0;
  if (!untyped.names_axes) wanted.stated_axes = 0;
  if (untyped.passes.size() < 3) wanted.merges = {};
  return {expression, &untyped.specializations->find_or_make(untyped, wanted)};
}

}  // namespace scalarjit
