#include "core/scanner/operands.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/scanner/addresses.hpp"
#include "core/scanner/inference.hpp"
#include "core/scanner/lookups.hpp"
#include "scalarjit/strided_shape.hpp"

namespace scalarjit::scanner {
namespace {

/// For each operand, the positions that mention it.
using Mentions = std::vector<std::vector<int>>;

Mentions read_mentions(const Program& program, Expression& expression) {
  Mentions mentions(max_operands);
  for (int at = program.start; at < program.tokens.size(); ++at) {
    const Token& token = program.tokens[at];
    if (token.is("i") && program.is_built_in(at)) expression.uses_flat_index = true;
    if (const auto axis = program.numbered('i', at); axis && *axis < max_rank) {
      expression.coordinates |= std::uint32_t{1} << *axis;
    }
    if (const auto scalar = program.numbered('s', at); scalar && *scalar >= expression.scalars.size()) {
      token.reject(fmt::format("{} has no type: the kernel declares {} scalar type(s)", token.text,
                               expression.scalars.size()));
    }
    const auto operand = program.numbered('x', at);
    if (!operand) continue;
    if (*operand >= max_operands) {
      fail(ErrorCode::limit, "{} is past the limit of {} operands, x0 to x{}", token.text, max_operands,
           max_operands - 1);
    }
    if (*operand >= expression.kinds.size()) expression.kinds.resize(*operand + 1);
    mentions[*operand].push_back(at);
  }
  return mentions;
}

/// The operands that the text would have with every conditional taken and every macro used.
std::size_t count_named_operands(const Readings& readings) {
  std::size_t count = 0;
  const Program& program = readings.programs[0];
  for (const LexedText* text : {readings.preamble.get(), readings.expression.get()}) {
    bool in_directive = false;
    for (const Token& token : text->tokens()) {
      in_directive =
          token.kind == Token::Kind::directive || (in_directive && token.kind != Token::Kind::line_end);
      const auto operand = number_after('x', token.text);
      const bool counts =
          (in_directive || text == readings.expression.get()) && operand && *operand < max_operands;
      if (counts && program.declarations_named(token.text).empty())
        count = std::max<std::size_t>(count, *operand + 1);
    }
  }
  return count;
}

/// The kind that is right for both of two readings.
Inference join_inferences(Inference a, const Inference& b) {
  if (a.kind == b.kind || a.kind == OperandKind::inout) return a;
  return b.kind == OperandKind::inout
             ? b
             : Inference{OperandKind::inout, "only some compilers see its assignment"};
}

Inference settle_kind(const Readings& readings, const std::vector<Mentions>& mentions, std::size_t operand,
                      OperandKind stated) {
  if (stated != OperandKind::automatic && stated != OperandKind::out) return {stated};
  const auto lacks_it = [&](const Mentions& each) { return each[operand].empty(); };
  if (stated == OperandKind::out && std::ranges::all_of(mentions, lacks_it) &&
      !readings.programs[0].has_unread_text) {
    fail(ErrorCode::invalid_argument, "x{0} is stated as out, but the expression never assigns *x{0}",
         operand);
  }
  Inference joined;
  for (std::size_t k = 0; k < mentions.size(); ++k) {
    const auto infer = stated == OperandKind::out ? check_stated_output : infer_kind;
    Inference inference = infer(readings.programs[k], mentions[k][operand]);
    joined = k == 0 ? std::move(inference) : join_inferences(std::move(joined), inference);
  }
  return joined;
}

}  // namespace

void read_operands(const Readings& readings, Expression& expression) {
  std::vector<Mentions> mentions;
  mentions.reserve(readings.programs.size());
  for (const Program& program : readings.programs) mentions.push_back(read_mentions(program, expression));
  std::vector<OperandKind>& kinds = expression.kinds;
  expression.most_operands = std::max(kinds.size(), count_named_operands(readings));
  expression.sizes_needed.resize(kinds.size());

  for (std::size_t operand = 0; operand < kinds.size(); ++operand) {
    const bool is_stated = kinds[operand] != OperandKind::automatic;
    for (std::size_t k = 0; k < mentions.size() && !is_stated; ++k) {
      kinds[operand] =
          std::max(kinds[operand], infer_indexed_kind(readings.programs[k], mentions[k][operand]));
    }
    for (std::size_t k = 0; k < mentions.size(); ++k)
      check_indexed_mentions(readings.programs[k], mentions[k][operand], kinds[operand]);
    if (!is_ordinary(kinds[operand])) continue;
    for (std::size_t k = 0; k < mentions.size(); ++k) {
      SizeNeeded needed = check_addresses(readings.programs[k], mentions[k][operand]);
      if (needed.bytes > expression.sizes_needed[operand].bytes)
        expression.sizes_needed[operand] = std::move(needed);
    }
    const auto [kind, reason] = settle_kind(readings, mentions, operand, kinds[operand]);
    kinds[operand] = kind;
    if (!reason.empty()) expression.notes.push_back(fmt::format("x{} is inout because {}", operand, reason));
  }
}

}  // namespace scalarjit::scanner
