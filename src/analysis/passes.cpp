#include "analysis/passes.hpp"

#include <fmt/format.h>

#include "analysis/axes.hpp"
#include "analysis/cost.hpp"
#include "analysis/variation.hpp"
#include "core/kinds.hpp"
#include "core/limits.hpp"
#include "ir/builtins.hpp"

namespace scalarjit::analysis {
namespace {

using ir::Id;
using ir::Op;

/// More states in one pass would crowd the registers. This holds 30 sums, or one `reduce` and a few more.
constexpr int most_bytes_in_pass = 480;
constexpr int not_yet = -1;

/// Where the instruction does something that must happen once, or reads what that has done.
lex::Location effect_in(const ir::Program& program, Id id) {
  const ir::Instruction& own = program[id];
  if (own.opaque == ir::none)
    return has_effect(program, own) || (own.op == Op::load && !is_pure(program, own)) ? own.where
                                                                                      : lex::Location{};
  // Its scatters can be switched off, so long as nothing looks at what they write.
  const ir::Opaque& piece = program.opaque_of(id);
  if (piece.effect != lex::nowhere) return program.source->tokens[piece.effect].location();
  return (piece.other_uses & written_tables(program)) != 0 ? own.where : lex::Location{};
}

/// The first pass in which the reduction's term can be worked out.
int earliest_pass(const ir::Program& program, Id reduction, const std::vector<int>& pass_of) {
  const ir::Slice term = slice_of(program, {&reduction, 1}, [&](Id id) { return pass_of[id] != not_yet; });
  int earliest = 0;
  for (Id id = 0; id < program.size(); ++id) {
    if (!term[id]) continue;
    earliest = std::max(earliest, pass_of[id] + 1);
    if (const lex::Location effect = pass_of[id] == not_yet ? effect_in(program, id) : lex::Location{}) {
      effect.reject(fmt::format(
          "the argument of {} is worked out more than once, so it cannot depend on an atomic, a scatter or "
          "another effect, as it may on this; do that after the reduction, or in a call of its own",
          program[reduction].name));
    }
  }
  return earliest;
}

/// Whether it gives one value for one set of inputs, and can do so for a group that does not exist.
bool may_hoist(const ir::Program& program, const ir::Instruction& own) {
  if (own.op == Op::call) return is_pure(program, own) && ir::builtin(own.name).header != ir::Header::random;
  return own.op == Op::constant || own.op == Op::scalar || (own.op >= Op::branch && own.op <= Op::join) ||
         (own.op >= Op::unary && own.op <= Op::select && !may_trap(program, own));
}

/// Finds the values made of results, scalars and constants alone, which some element's own arithmetic uses.
void find_invariants(const ir::Program& program, const ir::Slice& live, std::vector<int> pass_of,
                     std::vector<Pass>& passes) {
  std::vector<bool> is_invariant(program.size());
  std::vector<bool> is_listed(program.size());
  for (Id id = 0; id < program.size(); ++id) {
    const ir::Instruction& own = program[id];
    const auto holds = [&](Id other) { return other == ir::none || is_invariant[other]; };
    is_invariant[id] = own.op == Op::reduce || (may_hoist(program, own) && holds(own.scope) &&
                                                std::ranges::all_of(own.inputs, holds));
    for (const Id input : own.inputs) {
      if (is_invariant[id] && own.op != Op::reduce) {
        pass_of[id] = std::max(pass_of[id], pass_of[input]);
      } else if (live[id] && own.op != Op::output && is_invariant[input] && pass_of[input] != not_yet) {
        // A join that is not invariant itself still needs its branch.
        const Id value = is_scope(program[input].op) ? program[input].inputs[0] : input;
        const bool is_work = program[value].op != Op::reduce && !is_scope(program[value].op) &&
                             program[value].scope == ir::none;
        if (is_work && !is_listed[value]) passes[pass_of[value]].invariants.push_back(value);
        is_listed[value] = true;
      }
    }
  }
}

}  // namespace

std::vector<Pass> find_passes(const ir::Program& program, bool fast_math) {
  std::vector<Pass> passes;
  std::vector<int> pass_of(program.size(), not_yet);
  const std::vector<ir::Inputs> inputs = inputs_of(program);
  // The call's shape then decides what varies along which axes.
  const bool has_along = names_axes(program);
  std::size_t count = 0;
  for (Id id = 0; id < program.size(); ++id) {
    const ir::Instruction& own = program[id];
    if (!is_collective(own.op)) continue;
    if (++count > max_reductions)
      own.where.reject(fmt::format("this reduction is past the limit of {}", max_reductions));
    if (!has_along && own.op == Op::reduce && own.opaque == ir::none && inputs[own.inputs[0]].uses_results &&
        inputs[own.inputs[0]].is_uniform()) {
      own.where.reject(fmt::format(
          "the argument of {} is reduced already, so it has one value for the whole group; to reduce "
          "along other axes next, name those of each, as in reduce_min(reduce_sum(v, along(2)), along(1))",
          own.name));
    }

    const ir::Reducer& reducer = *ir::find_reducer(own.name);
    const int bytes = (reducer.most_state_bytes + 15) / 16 * 16;
    int number = earliest_pass(program, id, pass_of);
    while (number < std::ssize(passes) && passes[number].most_state_bytes + bytes > most_bytes_in_pass)
      ++number;
    Pass& pass = number < std::ssize(passes) ? passes[number] : passes.emplace_back();
    pass_of[id] = number;
    pass.reductions.push_back(id);
    pass.work += ir::builtin(own.name).work;
    pass.merge_work += reducer.merge_work;
    pass.state_bytes += reducer.state_bytes;
    pass.most_state_bytes += bytes;
  }
  if (passes.empty()) return passes;

  passes.emplace_back();
  for (std::size_t number = 0; number < passes.size(); ++number) {
    ir::Slice code = code_of_pass(program, passes, number);
    passes[number].operands = all_inputs(program, code).operands;
    for (Id id = 0; id < program.size(); ++id) code[id] = code[id] && !is_collective(program[id].op);
    // The quick functions take a few instructions, and some of the work is done once for a group.
    passes[number].work += work_of(program, code) * (fast_math ? 0.25 : 0.5);
  }
  // Opaque text may hide the scalars' names, and may leave before an invariant is due.
  if (!program.opaque_text) find_invariants(program, live_code(program), std::move(pass_of), passes);
  return passes;
}

bool fits_one_kernel(const ir::Program& program) {
  const auto has = [&](Op op) { return std::ranges::count(program.code, op, &ir::Instruction::op) > 0; };
  return !has(Op::scan) || !has(Op::reduce);
}

ir::Slice code_of_pass(const ir::Program& program, std::span<const Pass> passes, std::size_t number,
                       const std::function<bool(Id)>& is_given) {
  std::vector<bool> is_known(program.size());
  for (const Pass& earlier : passes.first(number)) {
    for (const Id id : earlier.reductions) is_known[id] = true;
    for (const Id id : earlier.invariants) is_known[id] = true;
  }
  const std::vector<Id> roots = number + 1 >= passes.size() ? roots_of(program) : passes[number].reductions;
  return slice_of(program, roots, [&](Id id) { return is_known[id] || (is_given && is_given(id)); });
}

}  // namespace scalarjit::analysis
