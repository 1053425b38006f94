#include "core/scanner/declarations.hpp"

#include "core/scanner/grammar.hpp"
#include "core/scanner/statements.hpp"

namespace scalarjit::scanner {
namespace {

bool begins_declaration(const Tokens& tokens, int at) {
  while (tokens[at - 1].is("::")) at -= 2;
  return at <= 0 || tokens[at - 1].is_any({";", "{", "}", "const", "constexpr", "static"}) ||
         (tokens[at - 1].is("(") && tokens[at - 2].is("for"));
}

/// Words that may stand between the parts of a declaration, and are never the declared name.
bool is_specifier(const Token& token) {
  return token.is_any({"constexpr",    "static",     "inline",       "struct",          "class",
                       "union",        "enum",       "typename",     "template",        "namespace",
                       "operator",     "noexcept",   "mutable",      "decltype",        "friend",
                       "typedef",      "__device__", "__host__",     "__forceinline__", "__noinline__",
                       "__constant__", "__shared__", "__restrict__", "__attribute__"});
}

/// Reads the program from the front, and keeps the names that are in scope.
class DeclarationFinder {
 public:
  explicit DeclarationFinder(Program& program) : program_(program), tokens_(program.tokens) {}

  void run() {
    for (int at = 0; at < tokens_.size(); ++at) {
      const Token& token = tokens_[at];
      if (token.opens()) {
        open(at);
      } else if (token.closes()) {
        const bool has_declared = levels_.back().in_list;
        levels_.pop_back();
        if (!has_declared) declare_captures(token.partner);
        const bool ends_body = tokens_[token.partner - 1].is_any({")", "const", "noexcept"}) ||
                               token.partner == levels_.back().body;
        if (token.is("}") && ends_body && !tokens_[at + 1].is(",")) levels_.back() = {};
      } else if (token.is(";")) {
        note_alias(at - 1);
        levels_.back() = {};
      } else if (token.is_name()) {
        read_name(at);
      }
    }
  }

 private:
  /// What is known within one pair of brackets.
  struct Level {
    bool in_list = false;  ///< A name after a comma is declared too, as in `float a, b` and `auto [a, b]`.
    bool in_typedef = false;
    bool in_enum = false;
    bool is_static = false;
    bool is_constant = false;
    bool is_const = false;  ///< Of the latest declaration's type, like the next one.
    int number_type = nowhere;
    int body = nowhere;          ///< Of the latest function.
    int template_end = nowhere;  ///< The `>` of the latest `template <...>`.
  };

  void open(int at) {
    int type = at - 1;
    while (tokens_[type].is_any({"&", "&&", "const", "volatile"})) --type;
    const bool binds = tokens_[at].is("[") && tokens_[type].is("auto");
    const bool is_enum = tokens_[at].is("{") && levels_.back().in_enum;
    levels_.push_back({.in_list = binds || is_enum, .in_enum = is_enum});
  }

  void read_name(int at) {
    const Token& token = tokens_[at];
    Level& level = levels_.back();
    level.in_typedef |= token.is("typedef");
    level.in_enum |= token.is("enum");
    level.is_static |= token.is_any({"static", "thread_local", "extern"});
    level.is_constant |= token.is_any({"constexpr", "__constant__"});
    if (token.is("template") && tokens_[at + 1].is("<")) level.template_end = end_of_template(at + 1);
    if (is_keyword(token) || is_specifier(token) || (!level.in_list && is_capture(at))) return;
    if (is_known_type(token) && !names_a_half(at)) return read_type_name(at);

    if (is_bracketed_declarator(at)) return declare(at);

    const int separator = at - (tokens_[at - 1].is_any({"*", "&"}) ? 2 : 1);
    const bool starts_enum = level.in_enum && tokens_[separator].is("{");
    const bool is_listed = level.in_list && (tokens_[separator].is_any({",", "["}) || starts_enum) &&
                           (tokens_[at + 1].is_any({"=", ",", ";", "[", "]", "(", "{"}) || level.in_enum);
    if (is_listed || follows_type(at)) {
      if (!is_listed) read_type(separator);
      declare(at);
      if (separator == at - 1) note_number(program_.declarations.back());
      const bool is_parameter = tokens_[token.parent].is("(") && !is_keyword(tokens_[token.parent - 1]);
      level.in_list = at > level.template_end && !is_parameter;
    } else if (tokens_[at - 1].is("::")) {
      const std::vector<int>& named = program_.declarations_named(token.text);
      const auto is_type = [&](int k) { return program_.declarations[k].kind == Declaration::Kind::type; };
      if (std::ranges::any_of(named, is_type)) program_.tokens.mark_users_type(at);
    } else if (!tokens_[at - 1].is_any({".", "->"})) {
      resolve(at);
    }
  }

  /// As in `float (&row)[4]` and `T (*function)(T)`. After a class's name, these may also be expressions.
  [[nodiscard]] bool is_bracketed_declarator(int at) const {
    if (!tokens_[at - 2].is("(") || !tokens_[at - 1].is_any({"*", "&"}) || !tokens_[at + 1].is(")") ||
        !tokens_[at + 2].is_any({"[", "("})) {
      return false;
    }
    const bool is_new =
        program_.declarations_named(tokens_[at].text).empty() && !is_provided(tokens_[at].text);
    return number_type_of(program_, at - 3) != nowhere || tokens_[at - 3].is("void") ||
           (is_new && is_kind(at - 3, Declaration::Kind::type));
  }

  void read_type(int last) {
    Level& level = levels_.back();
    level.number_type = number_type_of(program_, last);
    level.is_const = false;
    for (int at = last; at > last - longest_type && (tokens_[at].is_name() || tokens_[at].is("::")); --at)
      level.is_const |= tokens_[at].is_any({"const", "constexpr"});
  }

  void note_number(Declaration& declared) const {
    const Level& level = levels_.back();
    const bool is_alias = level.in_typedef && tokens_[declared.name + 1].is_any({",", ";"});
    if (declared.kind != Declaration::Kind::variable && !is_alias) return;
    declared.number_type = level.number_type;
    declared.is_fixed = declared.is_number() && level.is_const && !is_alias;
  }

  /// For a statement that ends at `last`, and may be `using T = float`.
  void note_alias(int last) {
    int at = last;
    while (at > last - longest_type && (tokens_[at].is_name() || tokens_[at].is("::"))) --at;
    if (tokens_[at].is("=") && tokens_[at - 2].is("using") && program_.role(at - 1).declares)
      program_.declarations[program_.role(at - 1).declaration].number_type = number_type_of(program_, last);
  }

  /// A lambda's `[k = value]` declares k, which the values in those brackets do not see.
  void declare_captures(int open) {
    const int body = lambda_body(tokens_, open);
    for (int at = open + 1; body != nowhere && at < tokens_[open].partner; at = tokens_.after(at)) {
      if (!is_capture(at)) continue;
      declare(at);
      program_.declarations.back() = {.name = at, .scope_end = tokens_[body].partner};
    }
  }

  [[nodiscard]] bool is_capture(int at) const {
    const int separator = at - (tokens_[at - 1].is("&") ? 2 : 1);
    return tokens_[at].is_name() && tokens_[separator].is_any({"[", ","}) &&
           tokens_[at + 1].is_any({"=", "{", "("}) && lambda_body(tokens_, tokens_[at].parent) != nowhere;
  }

  /// The user may declare one of our types anew, as in `typedef unsigned size_t;`.
  void read_type_name(int at) {
    const Token& before = tokens_[at - 1];
    const Token& next = tokens_[at + 1];
    if (before.is("::")) return;
    const bool ends_typedef = levels_.back().in_typedef && tokens_[at].text.ends_with("_t") &&
                              next.is_any({";", ","}) && !before.is("<");
    const bool is_introduced = before.is_any({"using", "struct", "class", "union", "enum", "typename"});
    if (ends_typedef || (is_introduced && !next.is_name())) {
      declare(at);
    } else if (!tokens_[at].is("half")) {
      resolve(at);
    }
  }

  /// `half` is also a natural name for a variable.
  [[nodiscard]] bool names_a_half(int at) const {
    return tokens_[at].is("half") && !tokens_[at + 1].is_name() &&
           !tokens_[at - 1].is_any({"const", "volatile"}) &&
           (is_known_type(tokens_[at - 1]) || visible_.contains("half"));
  }

  [[nodiscard]] int end_of_template(int open) const {
    int at = open;
    for (int depth = 0; !tokens_[at].is_any({";", "{", ""}) && !tokens_[at].closes();
         at = tokens_.after(at)) {
      depth += tokens_[at].is("<") ? 1 : tokens_[at].is_any({">", ">>"}) ? -std::ssize(tokens_[at].text) : 0;
      if (depth <= 0 || at - open > longest_head) break;
    }
    return at;
  }

  [[nodiscard]] bool is_kind(int at, Declaration::Kind kind) const {
    const Declaration* declaration = program_.declaration_of(at);
    return declaration != nullptr && declaration->kind == kind;
  }

  /// Whether a type stands before the name at `at`.
  [[nodiscard]] bool follows_type(int at) const {
    int type = at - 1;
    while (tokens_[type].is_any({"*", "&", "&&", "..."})) --type;
    const Token& last = tokens_[type];
    if (last.is_name() && type == at - 1) {
      // After a word such as `static` or `const` the type may be still to come.
      const bool is_type_itself =
          (is_specifier(last) || last.is_any({"const", "volatile"})) && is_type_here(at);
      return !is_keyword(last) && !is_type_itself && !(last.is("namespace") && tokens_[type - 1].is("using"));
    }
    if (is_kind(type, Declaration::Kind::type)) return true;
    if (is_kind(type, Declaration::Kind::variable) || is_provided(last.text)) return false;
    if (is_known_type(last)) return true;
    if (last.is_any({"class", "typename"})) return true;
    if (last.is(")") && tokens_[last.partner - 1].is("decltype")) return true;
    if (last.is("}") && opens_class(tokens_, last.partner)) return true;
    const bool has_body = tokens_[at + 1].is("(") && tokens_[tokens_.after(at + 1)].is("{");
    if (has_body && (last.is_name() || last.is(">")) && !is_keyword(last)) return true;

    // `a * b` and `a < b > c` are also expressions, but useless ones at the start of a statement.
    if (last.is(">")) type = template_start(tokens_, type) - 1;
    if (!tokens_[type].is_name() || is_keyword(tokens_[type]) || is_kind(type, Declaration::Kind::variable))
      return false;
    return tokens_[type].is("complex") || is_kind(type, Declaration::Kind::type) ||
           (begins_declaration(tokens_, type) && tokens_[at + 1].is_any({"=", ";", "{", ":"}));
  }

  /// Whether the name at `at`, which follows a specifier, is the declaration's type.
  [[nodiscard]] bool is_type_here(int at) const {
    if (tokens_[at - 1].is_any({"struct", "class", "union", "enum", "namespace"})) return false;
    const Token& next = tokens_[at + 1];
    return next.is_name() || next.is_any({"*", "&", "&&", "<", "::"});
  }

  [[nodiscard]] int scope_end(int at) const {
    const Level& level = levels_.back();
    if (at < level.template_end) return end_of_templated(level.template_end);
    int open = tokens_[at].parent;
    if (tokens_[open].is("[") || (level.in_enum && is_plain_enum(open))) open = tokens_[open].parent;
    while (is_nameless_namespace(open)) open = tokens_[open].parent;
    if (open == nowhere) return tokens_.size();
    const int close = tokens_[open].partner;
    if (tokens_[open].is("{")) return close;
    if (tokens_[open - 1].is_any({"for", "if", "while", "switch"}))
      return program_.role(open - 1).statement_end;
    const int body = body_after(tokens_, close);  // Parameters reach through the body that follows them.
    return body == nowhere ? close : tokens_[body].partner;
  }

  [[nodiscard]] bool is_plain_enum(int open) const {
    return tokens_[open].is("{") && (tokens_[open - 1].is("enum") || tokens_[open - 2].is("enum"));
  }
  [[nodiscard]] bool is_nameless_namespace(int open) const {
    return tokens_[open].is("{") && (tokens_[open - 1].is("namespace") || tokens_[open - 2].is("extern"));
  }

  [[nodiscard]] int end_of_templated(int at) const {
    const int limit = at + longest_head;
    while (at < limit && !tokens_[at].is_any({";", "{", ""})) at = tokens_.after(at);
    return tokens_.after(at) - 1;
  }

  void declare(int at) {
    const int place = is_bracketed_declarator(at) ? at - 2 : at;
    Declaration declaration{.name = at, .scope_end = scope_end(place)};
    const int before = at - (tokens_[at - 1].is("...") ? 2 : 1);
    if (levels_.back().in_typedef ||
        tokens_[before].is_any({"struct", "class", "union", "enum", "typename", "using", "namespace"})) {
      declaration.kind = Declaration::Kind::type;
    } else if (tokens_[at + 1].is("=") && lambda_body(tokens_, at + 2) != nowhere) {
      declaration.body = lambda_body(tokens_, at + 2);
      if (tokens_[tokens_.after(at + 2)].is("(")) declaration.parameters = tokens_.after(at + 2);
    } else if (tokens_[at + 1].is("(")) {
      declaration.body = body_after(tokens_, tokens_[at + 1].partner);
      if (declaration.body != nowhere || starts_parameters(at + 2)) {
        declaration.kind = Declaration::Kind::function;
        declaration.parameters = at + 1;
        levels_.back().body = declaration.body;
      }
    }
    const int open = tokens_[place].parent;
    const bool in_namespace =
        tokens_[open - 1].is("namespace") || tokens_[open - 2].is_any({"namespace", "extern"});
    const Level& level = levels_.back();
    declaration.is_global =
        at < program_.start && at > level.template_end && (open == nowhere || in_namespace);
    declaration.holds_state = (declaration.is_global || level.is_static) && !level.is_constant &&
                              declaration.kind == Declaration::Kind::variable && declaration.body == nowhere;
    const int index = static_cast<int>(program_.declarations.size());
    program_.roles[at].declares = true;
    program_.roles[at].declaration = index;
    program_.declarations.push_back(declaration);
    program_.declarations_by_name[tokens_[at].text].push_back(index);
    visible_[tokens_[at].text].push_back(index);
  }

  /// Tells a prototype from a variable with its value in brackets.
  [[nodiscard]] bool starts_parameters(int at) const {
    const Token& next = tokens_[at + 1];
    return tokens_[at].is(")") || (is_known_type(tokens_[at]) && !next.is("(")) ||
           (tokens_[at].is_name() &&
            (next.is_name() || (at < program_.start && next.is_any({"&", "&&", "*", "<"}))));
  }

  void resolve(int at) {
    const std::string_view name = tokens_[at].text;
    const auto found = visible_.find(name);
    if (found == visible_.end()) return;
    std::vector<int>& indices = found->second;
    while (!indices.empty() && program_.declarations[indices.back()].scope_end < at) indices.pop_back();
    if (indices.empty()) return;
    Declaration& declaration = program_.declarations[indices.back()];
    // A preamble may well define a Bessel function i0 or a constant s1, but cannot hide `i` or an operand.
    if (declaration.name < program_.start && at >= program_.start && (name == "i" || number_after('x', name)))
      return;
    program_.roles[at].declaration = indices.back();
    declaration.mentions.push_back(at);
    if (declaration.kind == Declaration::Kind::type) program_.tokens.mark_users_type(at);
  }

  /// How far to look for the end of a declaration's head, which keeps nonsense from taking quadratic time.
  static constexpr int longest_head = 512;
  static constexpr int longest_type = 8;

  Program& program_;
  const Tokens& tokens_;
  std::vector<Level> levels_{1};
  std::unordered_map<std::string_view, std::vector<int>> visible_;
};

}  // namespace

void find_declarations(Program& program) { DeclarationFinder(program).run(); }

}  // namespace scalarjit::scanner
