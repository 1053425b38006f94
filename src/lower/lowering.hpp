#pragma once

#include <functional>
#include <span>
#include <variant>
#include <vector>

#include "core/limits.hpp"
#include "ir/builder.hpp"
#include "lower/lower.hpp"
#include "opaque/reader.hpp"
#include "opaque/refusals.hpp"
#include "syntax/provided.hpp"

namespace scalarjit::lower {

using ir::Id;
using ir::none;
using ir::Op;
using syntax::Node;
using syntax::NodeKind;

/// Walks trees and builds their IR. It follows the value that each variable has at each point, joins the
/// values that branches disagree on, and turns jumps into flags. Helpers are inlined. Anything else throws
/// Declined.
class Lowering {
 public:
  /// `reader` is null if no statement is opaque.
  Lowering(const ir::Program& model, const syntax::Globals& globals, opaque::Reader* reader);

  /// A null tree stands for the next of `opaque_statements`.
  Lowered run(std::span<const Node* const> statements, std::span<const lex::Range> opaque_statements);

  /// A token of the latest statement of the expression that it began on.
  int progress = lex::nowhere;

 private:
  /// A type, or a value that has it, which serves until the operands' types are known.
  struct Type {
    std::optional<DType> fixed{};
    Id like = none;
  };
  struct Variable {
    int slot = 0;
    Type type;
    bool is_const = false;
    int declared_at = lex::nowhere;
  };
  /// An operand itself, and not its element.
  struct Handle {
    int operand = 0;
  };
  /// A name within its own initializer means nothing.
  using Meaning = std::variant<std::monostate, Variable, Type, Handle>;

  /// What an assignment changes: a slot, or else a place.
  struct Target {
    int slot = none;
    Id place = none;
    Type type;
  };

  /// The expression, or a helper that is being inlined. All but `type` are slots.
  struct Frame {
    syntax::Scopes<Meaning> names{};
    int visible_end = lex::nowhere;  ///< For the preamble's code, where the globals that it can see end.
    int is_active = none;            ///< False from a jump up to where it leads.
    int is_running = none;           ///< False after a `return`.
    std::vector<int> are_looping{};  ///< For each loop, false after a `break` or a `return`.
    int result = none;
    std::optional<Type> type{};  ///< The result's, once that is known.
  };
  using Step = std::function<Id()>;

  // lower_statements.cpp
  void sequence(std::span<const Node* const> statements);
  void statement(const Node& node);
  void declare(const Node& node);
  void jump(const Node& node);
  void opaque_statement(lex::Range range);
  void write_back();

  // lower_control.cpp
  Id branch(Id condition, std::string_view what, const Step& taken, const Step& otherwise = {});
  Id when(Id flag, const Step& step);
  void loop(const Node& node);
  [[nodiscard]] bool counts_own_variable(const Node& step, const Node& loop) const;
  std::vector<int> slots_changed_by(const Node& loop);
  Id inline_helper(const syntax::Global& helper, const Node& call);
  void bind_parameter(const Node& parameter, const Node& argument, Frame& callee, bool may_alias);

  // lower_expressions.cpp
  Id expression(const Node& node);
  Id value(const Node& node);
  Id literal(const Node& node);
  Id name(const Node& node);
  Id operators(const Node& node);
  Id assignment(const Node& node);
  Id call(const Node& node);
  [[nodiscard]] bool is_exclusive(const Node& argument) const;
  Id built_in(const Node& node);
  bool read_along(const Node& argument, ir::Along& along);
  Id member(const Node& node);
  Id initial_value(const Node& node, Type type);
  Id construct(std::span<const Node* const> parts, Type type);
  Id cast(Id value, Type type);
  Id exactly(Id value, Type type, int at);

  // lower_names.cpp
  [[nodiscard]] std::optional<syntax::Provided> provided(int at) const;
  [[nodiscard]] const syntax::Global* global(int at) const;
  [[nodiscard]] std::optional<int> operand_at(int at) const;
  [[nodiscard]] std::optional<int> table_at(int at) const;
  [[nodiscard]] std::optional<Handle> handle_of(const Node& node) const;
  std::optional<int> element_of(const Node& node);
  Id place(const Node& node);
  Variable referent(const syntax::TypeName& type, const Node& node, std::string_view name,
                    std::optional<Type> declared);
  Target target(const Node& node);
  Type resolve(const syntax::TypeName& type, int at);
  Id read(const Target& target);
  Id read(int slot);
  int new_slot(Id value, std::string_view label = {});
  Frame new_frame(int visible_end);
  Id in_frame(Frame& frame, const Step& step);

  [[noreturn]] static void decline(int at) { throw syntax::Declined{at}; }
  /// Declines once the code is so deep or so long that the stack or the user's patience might not hold it.
  void check_size(int at);
  [[nodiscard]] bool is_true(Id flag) const { return builder_.program().integer(flag) == 1; }
  [[nodiscard]] bool in_helper() const { return frame_->visible_end != lex::nowhere; }

  const lex::Tokens& tokens_;
  const syntax::Globals& globals_;
  opaque::Reader* reader_;
  ir::Builder builder_;
  std::vector<ir::Mentions> mentions_;

  /// The present value of each slot. The first are the operands' elements, which are `none` until they
  /// change.
  std::vector<Id> values_ = std::vector<Id>(max_operands, none);
  std::vector<std::string_view> labels_ = std::vector<std::string_view>(max_operands);
  Frame* frame_ = nullptr;
  std::string_view within_;  ///< The construct that makes the present code conditional, as in "in a loop".
  int depth_ = 0;
  int steps_ = 0;

  std::span<const lex::Range> opaque_statements_;
  Id last_opaque_ = none;
  std::vector<Id> written_back_ = std::vector<Id>(max_operands, none);  ///< Each operand's `output`.
};

}  // namespace scalarjit::lower
