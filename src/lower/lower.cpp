#include "lower/lower.hpp"

#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ir/rewriter.hpp"
#include "lex/statements.hpp"
#include "lower/lowering.hpp"

namespace scalarjit::lower {
namespace {

/// The top-level statements, and which of them are opaque.
class Statements {
 public:
  Statements(const lex::Source& source, syntax::Parser& parser)
      : tokens_(source.tokens),
        ranges_(split_statements(tokens_, source.expression)),
        trees_(ranges_.size()),
        is_opaque_(ranges_.size()) {
    std::vector<std::pair<std::size_t, int>> declined;
    for (std::size_t k = 0; k < ranges_.size(); ++k) {
      for (const lex::Token& token : tokens_.within(ranges_[k])) {
        if (token.is_name() && !token.is_keyword()) users_[token.text].push_back(k);
      }
      try {
        trees_[k] = parser.parse_statement(ranges_[k]);
      } catch (const syntax::Declined& where) {
        declined.emplace_back(k, where.at);
      }
      for (const Node* node : trees_[k]) {
        if (node->kind == NodeKind::variable || node->kind == NodeKind::alias)
          locals_.insert(tokens_[node->at].text);
      }
    }
    for (const auto& [k, at] : declined) decline(ranges_[k].first, at);
  }

  /// Makes opaque the statement that holds the token `within`, because of the token `at`, and all that
  /// follows.
  void decline(int within, int at) {
    if (first_declined == lex::nowhere) first_declined = at;
    std::vector<std::size_t> waiting = {static_cast<std::size_t>(
        std::ranges::upper_bound(ranges_, within, {}, &lex::Range::end) - ranges_.begin())};
    while (!waiting.empty()) {
      const std::size_t k = waiting.back();
      waiting.pop_back();
      if (is_opaque_[k]) continue;
      is_opaque_[k] = true;
      for (const lex::Token& token : tokens_.within(ranges_[k])) {
        if (token.is("goto")) return decline_all(at);
        const auto found = users_.find(token.text);
        if (found == users_.end()) continue;
        for (auto& users = found->second;
             !users.empty() && (users.back() >= k || locals_.contains(token.text)); users.pop_back())
          waiting.push_back(users.back());
      }
    }
  }

  void decline_all(int at) {
    if (first_declined == lex::nowhere) first_declined = at;
    is_opaque_.assign(ranges_.size(), true);
  }

  /// With null for an opaque statement.
  [[nodiscard]] syntax::Nodes trees() const {
    syntax::Nodes all;
    for (std::size_t k = 0; k < ranges_.size(); ++k) {
      if (is_opaque_[k]) all.push_back(nullptr);
      if (!is_opaque_[k]) all.insert(all.end(), trees_[k].begin(), trees_[k].end());
    }
    return all;
  }

  [[nodiscard]] std::vector<lex::Range> opaque() const {
    std::vector<lex::Range> all;
    for (std::size_t k = 0; k < ranges_.size(); ++k) {
      if (is_opaque_[k]) all.push_back(ranges_[k]);
    }
    return all;
  }

  int first_declined = lex::nowhere;

 private:
  const lex::Tokens& tokens_;
  std::vector<lex::Range> ranges_;
  std::vector<syntax::Nodes> trees_;
  std::vector<bool> is_opaque_;
  /// For each name, the statements that have it and that it has not made opaque yet.
  std::unordered_map<std::string_view, std::vector<std::size_t>> users_;
  std::unordered_set<std::string_view> locals_;
};

/// Drops the operands that the text never mentions and nothing states, and the carries that never change.
void trim(Lowered& lowered, std::size_t stated) {
  std::size_t count = lowered.mentions.size();
  while (count > stated && !lowered.mentions[count - 1].any()) --count;
  lowered.mentions.resize(count);
  const ir::Program& program = lowered.program;
  lowered.program.operands.resize(count);

  ir::Rewriter rewriter(program);
  lowered.program = rewriter.apply([&](Id id) {
    const ir::Instruction& own = program[id];
    if (own.op == Op::element && own.number >= std::ssize(program.operands)) return none;
    const bool stays = own.op == Op::carry && (own.inputs[1] == id || own.inputs[1] == own.inputs[0]);
    return stays ? rewriter(own.inputs[0]) : rewriter.copy(id);
  });
}

}  // namespace

Lowered lower_text(const ir::Program& model) {
  constexpr int most_attempts = 16;  // Each finds one more opaque statement, and starts afresh.
  const lex::Source& source = *model.source;
  syntax::Parser parser(source.tokens);
  const syntax::Globals globals(source.tokens, source.preamble, parser);
  for (const ir::Operand& operand : model.operands) parser.hide(operand.name);
  for (const ir::Scalar& scalar : model.scalars) parser.hide(scalar.name);
  Statements statements(source, parser);
  if (globals.wildcard != lex::nowhere) statements.decline_all(globals.wildcard);

  ir::Program widest = model;
  while (!model.is_named && widest.operands.size() < max_operands)
    widest.operands.push_back({"x" + std::to_string(widest.operands.size())});
  for (int attempt = 1;; ++attempt) {
    const std::vector<lex::Range> declined = statements.opaque();
    std::optional<opaque::Reader> reader;
    if (!declined.empty()) {
      reader.emplace(widest, globals, declined, statements.first_declined);
      widest.opaque_text = reader->shared_text();
    }
    Lowering lowering(widest, globals, reader ? &*reader : nullptr);
    try {
      Lowered lowered = lowering.run(statements.trees(), declined);
      lowered.unknown_call = reader ? reader->unknown_call() : nullptr;
      trim(lowered, model.operands.size());
      return lowered;
    } catch (const syntax::Declined& where) {
      statements.decline(lowering.progress, where.at);
      if (attempt >= most_attempts) statements.decline_all(where.at);
    }
  }
}

}  // namespace scalarjit::lower
