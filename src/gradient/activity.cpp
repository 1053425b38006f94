#include "gradient/activity.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/dtype.hpp"
#include "core/kinds.hpp"
#include "gradient/shifts.hpp"
#include "ir/slice.hpp"

namespace scalarjit::gradient {
namespace {

using ir::Id;
using ir::none;
using ir::Op;

bool is_scatter(const ir::Instruction& own) { return own.op == Op::store || own.op == Op::atomic; }

/// The outputs and the scatters that have a gradient.
std::vector<Id> given_endings(const Request& request) {
  const ir::Program& program = request.program;
  std::vector<Id> endings;
  for (Id id = 0; id < program.size(); ++id) {
    const ir::Instruction& own = program[id];
    if (is_scatter(own) ? has_bit(request.given, program.table_of(id))
                        : own.op == Op::output && has_bit(request.given, own.number))
      endings.push_back(id);
  }
  return endings;
}

/// For a store such as that of `t[k] += v`, the load of the old element.
Id load_added_to(const ir::Program& program, Id store) {
  Id value = program[store].inputs[1];
  if (program[value].op == Op::cast) value = program[value].inputs[0];
  const ir::Instruction& sum = program[value];
  const int sides = sum.is(Op::binary, "+") ? 2 : sum.is(Op::binary, "-") ? 1 : 0;
  for (int side = 0; side < sides; ++side) {
    const ir::Instruction& term = program[sum.inputs[side]];
    if (term.op == Op::load && term.inputs[0] == program[store].inputs[0]) return sum.inputs[side];
  }
  return none;
}

/// Whether one is under a branch, and the other under its `otherwise`.
bool exclude_each_other(const ir::Program& program, Id earlier, Id later) {
  for (Id scope = program[later].scope; scope != none; scope = program[scope].scope) {
    if (program[scope].op == Op::otherwise && program.is_within(earlier, program[scope].inputs[0]))
      return true;
  }
  return false;
}

/// Each scattered value must reach the output as it is, and nothing may hang on the order of the elements.
void check_scatters(const ir::Program& program, std::span<const Id> endings) {
  const auto adds = [&](Id id) { return program[id].op == Op::atomic || load_added_to(program, id) != none; };
  std::vector<Id> needs;
  std::vector<Id> scatters;
  for (const Id id : endings) {
    const ir::Instruction& own = program[id];
    needs.push_back(own.scope);
    const Id old = own.op == Op::store ? load_added_to(program, id) : none;
    if (old == none) {
      needs.insert(needs.end(), own.inputs.begin(), own.inputs.end());
    } else {
      const ir::Instruction& value = program[own.inputs[1]];
      const std::vector<Id>& terms = value.op == Op::cast ? program[value.inputs[0]].inputs : value.inputs;
      needs.insert(needs.end(), {own.inputs[0], terms[terms[0] == old ? 1 : 0]});
    }
    if (!is_scatter(own)) continue;
    if (own.op == Op::atomic &&
        !lex::Token{.text = own.name}.is_any({"atomic_add", "atomicAdd", "atomicSub"}))
      refuse_gradient(own.where, fmt::format("which element wins in {} is not kept", own.name));
    for (const Id earlier : scatters) {
      const bool may_overwrite =
          adds(id) != adds(earlier) || (!adds(id) && own.inputs[0] == program[earlier].inputs[0]);
      if (program.table_of(earlier) == program.table_of(id) && may_overwrite &&
          !exclude_each_other(program, earlier, id))
        refuse_gradient(own.where, "this and an earlier write may undo each other");
    }
    scatters.push_back(id);
  }
  const ir::Slice needed = slice_of(program, needs);
  for (Id id = 0; id < program.size(); ++id) {
    const ir::Instruction& own = program[id];
    if (needed[id] && is_access(own.op) && !is_pure(program, own))
      refuse_gradient(own.where, "this reads a raw output, whose value at that moment is not kept");
  }
}

}  // namespace

void refuse_gradient(lex::Location where, std::string_view reason) {
  const std::string message = fmt::format(
      "the gradient cannot be derived, because {}; give the function a backward, or detach its inputs",
      reason);
  if (!where) throw Error(ErrorCode::unavailable, message);
  throw Error(ErrorCode::unavailable, where.complaint(message), {{}, where.place()});
}

std::vector<bool> find_active(const Request& request) {
  const ir::Program& program = request.program;
  if (program.opaque_text) {
    const lex::Token& token = program.source->tokens[program.opaque_text->first_declined];
    refuse_gradient(token.source != nullptr ? token.location() : lex::Location{},
                    fmt::format("'{}' is outside the subset that the library understands", token.text));
  }
  const std::vector<Id> endings = given_endings(request);
  check_scatters(program, endings);

  ir::Slice matters = slice_of(program, endings);
  for (Id id = 0; id < program.size(); ++id) {
    const ir::Instruction& own = program[id];
    const bool is_float = own.type && !is_integer(*own.type) && !is_pair(*own.type);
    matters[id] = matters[id] && (is_float || own.op == Op::store) && !is_only_a_shift(request, endings, id);
  }
  std::vector<bool> is_active(program.size());
  // What a loop carries reaches earlier instructions, so it may take several sweeps.
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (Id id = 0; id < program.size(); ++id) {
      const ir::Instruction& own = program[id];
      if (is_active[id] || !matters[id]) continue;
      is_active[id] = own.op == Op::element || own.op == Op::place
                          ? has_bit(request.wanted, own.number)
                          : std::ranges::any_of(own.inputs, [&](Id input) { return is_active[input]; });
      has_grown = has_grown || is_active[id];
    }
  }
  for (Id id = program.size(); id-- > 0;) {
    const ir::Instruction& own = program[id];
    if (!is_active[id]) continue;
    if (own.scope != none) is_active[own.scope] = true;
    if (own.op == Op::join || own.op == Op::after || own.op == Op::otherwise) is_active[own.inputs[0]] = true;
  }
  return is_active;
}

}  // namespace scalarjit::gradient
