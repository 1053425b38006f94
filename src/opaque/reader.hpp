#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ir/mentions.hpp"
#include "opaque/context.hpp"
#include "opaque/work.hpp"

namespace scalarjit::opaque {

/// Gathers what the IR needs to know of opaque statements.
class Reader {
 public:
  Reader(const ir::Program& program, const syntax::Globals& globals, std::span<const Range> statements,
         int first_declined);

  /// Takes the statements in order. It gives the positions of the new pieces, of which each reduction comes
  /// before the piece that holds it.
  std::vector<int> read(Range statement, std::vector<ir::Mentions>& mentions);

  /// The axes that the call of a reduction names.
  ir::Along along_of(Range call);

  /// What keeps a reduction from standing after the statements so far, if anything does.
  [[nodiscard]] std::string_view obstacle() const { return has_left_ ? "after a 'return'" : ""; }
  [[nodiscard]] const lex::Token* unknown_call() const { return unknown_call_; }
  [[nodiscard]] const ir::OpaqueText& text() const { return *text_; }
  [[nodiscard]] std::shared_ptr<const ir::OpaqueText> shared_text() const { return text_; }

 private:
  void note_name(int at, std::vector<ir::Mentions>& mentions);
  void note_operand(int at, int operand, ir::Mentions& mentions);
  void respell_read(Range element);
  [[nodiscard]] ir::Opaque piece_of(Range range, std::span<const Range> reductions) const;
  [[nodiscard]] Range element_at(int name) const;
  [[nodiscard]] bool is_unevaluated(int at) const;
  [[nodiscard]] int scatter_at(int start) const;

  Context context_;
  const lex::Tokens& tokens_;
  WorkCounter counter_;
  std::shared_ptr<ir::OpaqueText> text_ = std::make_shared<ir::OpaqueText>();
  bool helpers_have_effects_ = false;
  bool has_left_ = false;
  const lex::Token* unknown_call_ = nullptr;
};

}  // namespace scalarjit::opaque
