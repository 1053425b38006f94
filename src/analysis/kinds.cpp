#include "analysis/kinds.hpp"

#include <fmt/format.h>

#include "core/fail.hpp"
#include "core/kinds.hpp"
#include "ir/slice.hpp"

namespace scalarjit::analysis {
namespace {

using ir::Id;
using ir::Op;

/// What becomes of the value that an element has when the text starts.
struct OldValue {
  lex::Location read{};        ///< Where it is surely read.
  lex::Location maybe_read{};  ///< Where it is read on some paths.
  bool may_stay = true;        ///< Whether it may still be there at the end.
};

OldValue follow_old_value(const ir::Program& program, const ir::Slice& live, int operand) {
  OldValue old;
  std::vector<bool> may_be_old(program.size());
  bool is_settled = false;
  for (Id id = 0; id < program.size(); ++id) {
    const ir::Instruction& own = program[id];
    if (!live[id]) continue;
    const auto source = std::ranges::find_if(own.inputs, [&](Id input) { return may_be_old[input]; });
    const bool passes_it_on = own.op == Op::join || own.op == Op::carry || own.op == Op::after;
    const bool is_own_output = own.op == Op::output && own.number == operand;
    may_be_old[id] =
        (own.op == Op::element && own.number == operand) || (passes_it_on && source != own.inputs.end());
    if (source != own.inputs.end() && !passes_it_on && !is_own_output)
      ir::note(program[*source].op == Op::element ? old.read : old.maybe_read, own.where);
    if (is_settled) continue;
    if (is_own_output) old.may_stay = source != own.inputs.end();
    if (own.opaque != ir::none) {
      const ir::Opaque& piece = program.opaque_of(id);
      old.may_stay = piece.assigns != operand;
      is_settled = has_bit(piece.other_uses, operand) || piece.may_leave;
    }
    is_settled |= is_own_output;
  }
  return old;
}

/// The kind of an operand that is reached by coordinates or as a pointer.
OperandKind table_kind(const ir::Program& program, int k, const ir::Mentions& uses) {
  const auto& [name, stated, type] = program.operands[k];
  if (uses.coordinates && stated != OperandKind::automatic && !is_indexed(stated)) {
    uses.coordinates.reject(
        fmt::format("{} is stated as {}, which takes no coordinates; state it as indexed or indexed_out, "
                    "or leave its kind out{}",
                    name, name_of(stated), program.is_named ? "; in a Function, mark it raw" : ""),
        k);
  }
  if (uses.element) {
    uses.element.reject(
        fmt::format(
            "{0} is read by coordinates, so it is no pointer and has no current element; write {0}(...) "
            "here too, or pass the tensor a second time",
            name),
        k);
  }
  if (uses.write && stated == OperandKind::indexed) {
    uses.write.reject(
        fmt::format("{0} is only read, by checked coordinates, so its elements have no address and cannot be "
                    "written; read each as {0}[n] or {0}(...), give a helper {0} itself, or {1}",
                    name, program.is_named ? "make it an output" : "state it as indexed_out"),
        k);
  }
  if (stated != OperandKind::automatic) return stated;
  return uses.write ? OperandKind::indexed_out : OperandKind::indexed;
}

/// The kind of an operand whose current element is used. If that is `inout` unasked, it gives a reason too.
std::pair<OperandKind, std::string> ordinary_kind(const ir::Program& program, const ir::Slice& live, int k,
                                                  const ir::Mentions& uses) {
  const std::string& name = program.operands[k].name;
  const OperandKind stated = program.operands[k].kind;
  if (uses.position) {
    uses.position.reject(
        fmt::format(
            "{0} gives only its current element; to reach others, write {0}(...) with coordinates, or "
            "state its kind as raw, raw_out, indexed or indexed_out{1}",
            name, program.is_named ? "; in a Function, mark it raw" : ""),
        k);
  }
  if (stated == OperandKind::in && uses.write)
    uses.write.reject(fmt::format("{} is an input, so it cannot be assigned", name), k);
  if (stated == OperandKind::in || stated == OperandKind::inout) return {stated, {}};
  if (!uses.write && !uses.doubt) {
    if (stated == OperandKind::automatic) return {OperandKind::in, {}};
    if (!uses.any())
      fail_for(k, ErrorCode::invalid_argument,
               "{0} is stated as out, but the expression never assigns {1}{0}", name,
               program.is_named ? "" : "*");
  }

  const OldValue old = follow_old_value(program, live, k);
  const auto because = [&](lex::Location where, std::string_view what) {
    return std::pair(OperandKind::inout, fmt::format("{} is inout because {} {}", name, where.line(), what));
  };
  if (old.read && stated == OperandKind::out)
    old.read.reject(
        fmt::format("{} is stated as out, so it has no value yet for this to read; state it as inout", name),
        k);
  if (old.read) return because(old.read, "reads it before it is assigned");
  if (old.maybe_read) return because(old.maybe_read, "may read it before it is assigned");
  if (!old.may_stay || (stated == OperandKind::out && uses.how != ir::by_updating))
    return {OperandKind::out, {}};
  return uses.write ? because(uses.write, "assigns it, but not on every path")
                    : because(uses.doubt, uses.how);
}

}  // namespace

std::vector<std::string> infer_kinds(ir::Program& program, std::span<const ir::Mentions> mentions) {
  const ir::Slice live = live_code(program);
  std::vector<std::string> notes;
  for (int k = 0; k < std::ssize(mentions); ++k) {
    OperandKind& kind = program.operands[k].kind;
    if (mentions[k].coordinates || !is_ordinary(kind)) {
      kind = table_kind(program, k, mentions[k]);
    } else {
      std::tie(kind, notes.emplace_back()) = ordinary_kind(program, live, k, mentions[k]);
    }
  }
  std::erase(notes, "");
  return notes;
}

}  // namespace scalarjit::analysis
