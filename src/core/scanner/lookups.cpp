#include "core/scanner/lookups.hpp"

#include <fmt/format.h>

#include <optional>

#include "core/kernel_source.hpp"
#include "core/scanner/changes.hpp"
#include "core/scanner/coordinates.hpp"
#include "core/scanner/grammar.hpp"
#include "core/scanner/literals.hpp"
#include "core/scanner/ramps.hpp"
#include "core/scanner/statements.hpp"
#include "core/scanner/uses.hpp"

namespace scalarjit::scanner {
namespace {

/// More would crowd the registers and slow the planner. The others go one element at a time.
constexpr std::size_t max_lookups = 16;

/// A mention of an operand that has coordinates.
struct Mention {
  enum class Kind : std::uint8_t { test, read, write, update, add, other };

  Kind kind = Kind::other;
  int name = nowhere;
  int open = nowhere;

  [[nodiscard]] bool writes() const { return kind > Kind::read; }
};
using MentionList = std::vector<Mention>;

/// The name of the function of ours that the phrase is the whole first argument of, or `nowhere`.
int first_argument_of(const Program& program, Phrase phrase) {
  const Tokens& tokens = program.tokens;
  const bool is_first = tokens[phrase.first - 1].is("(") && tokens[phrase.last + 1].is(",");
  return is_first && program.is_built_in(phrase.first - 2) ? phrase.first - 2 : nowhere;
}

bool is_whole_statement(const Tokens& tokens, int callee) {
  const int open = tokens[callee].parent;
  const bool starts =
      tokens[callee - 1].is_any({";", "{", "}", "else"}) || ends_condition(tokens, callee - 1);
  const bool is_in_block = open == nowhere || (tokens[open].is("{") && !tokens[open - 1].is("("));
  return starts && is_in_block && tokens[tokens.after(callee + 1)].is_any({";", ""});
}

Mention::Kind kind_of_use(const Program& program, Phrase element) {
  using enum Mention::Kind;
  const Tokens& tokens = program.tokens;
  const Use use = use_of(program, element);
  const bool is_address = use.kind == Use::Kind::address;
  Phrase argument = with_brackets(tokens, element);
  if (is_address) argument = with_brackets(tokens, {argument.first - 1, argument.last});
  const int callee = first_argument_of(program, argument);
  if (tokens[callee].is(is_address ? "atomicAdd" : "atomic_add") && is_whole_statement(tokens, callee) &&
      program.declarations_named(tokens[callee].text).empty()) {
    return add;
  }
  if (is_address || tokens[callee].is_any({"atomic_add", "atomic_min", "atomic_max"})) return other;
  if (use.kind != Use::Kind::write && use.kind != Use::Kind::update) return read;
  if (use.is_member || use.phrase.first != argument.first) return other;
  return use.kind == Use::Kind::write ? write : update;
}

std::optional<Mention> mention_at(const Program& program, int at) {
  const Tokens& tokens = program.tokens;
  if (tokens[at + 1].is(".") && tokens[at + 2].is("contains") && tokens[at + 3].is("("))
    return Mention{Mention::Kind::test, at, at + 3};
  if (!tokens[at + 1].is_any({"(", "["})) return {};
  return Mention{kind_of_use(program, {at, tokens[at + 1].partner}), at, at + 1};
}

/// Whether two mentions with the same coordinates make `x.contains(...) ? x(...) : 0`.
bool is_padding(const Tokens& tokens, const Mention& test, const Mention& read) {
  const int colon = tokens[read.open].partner + 1;
  const Token& before = tokens[test.name - 1];
  return test.kind == Mention::Kind::test && read.kind == Mention::Kind::read &&
         (before.is_any({"(", ",", "return"}) || before.assigns()) && tokens[read.name - 1].is("?") &&
         tokens[test.open].partner == read.name - 2 && tokens[colon].is(":") &&
         tokens[colon + 1].is_any({"0", "0.f", "0.0f", "0.0", "0."}) &&
         tokens[colon + 2].is_any({")", ",", ";", ""});
}

/// Empty if template arguments or a pack leave their number in doubt.
std::optional<std::vector<Phrase>> arguments_of(const Program& program, int open) {
  const Tokens& tokens = program.tokens;
  const int close = tokens[open].partner;
  if (tokens[open].is("[")) return std::vector<Phrase>{{open + 1, close - 1}};
  std::vector<Phrase> arguments;
  for (int at = open + 1, first = at; close > open + 1 && at <= close;
       at = at == close ? at + 1 : tokens.after(at)) {
    if (tokens[at].is("...") || (opens_template(program, at) && !tokens[at - 1].is("static_cast"))) return {};
    if (at < close && !tokens[at].is(",")) continue;
    arguments.push_back({first, at - 1});
    first = at + 1;
  }
  return arguments;
}

/// For the `(` of `extent(3)` or the like.
void note_axis(const Tokens& tokens, int open, int operand, Expression& expression) {
  const bool is_negative = tokens[open + 1].is("-");
  const int number = open + (is_negative ? 2 : 1);
  const std::optional<std::uint64_t> axis = integer_value(tokens[number]);
  if (!axis || tokens[open].partner != number + 1) return;
  const int rank =
      static_cast<int>(std::min<std::uint64_t>(*axis, 1000)) + (is_negative && *axis > 0 ? 0 : 1);
  expression.ranks_needed.push_back({operand, rank, false, tokens[open].place()});
}

/// Whether some part of the expression may run twice for one element.
bool may_repeat(const Program& program) {
  for (int at = program.start; at < program.tokens.size(); ++at) {
    if (program.tokens[at].is_any({"for", "while", "goto", "struct", "class"}) ||
        lambda_body(program.tokens, at) != nowhere)
      return true;
  }
  return false;
}

/// Reads the mentions of one operand.
class LookupFinder {
 public:
  LookupFinder(Program& program, Expression& expression, int operand)
      : program_(program),
        tokens_(program.tokens),
        expression_(expression),
        operand_(operand),
        kind_(expression.kinds[operand]) {}

  void add(int at) {
    const std::optional<Mention> mention = mention_at(program_, at);
    if (!mention) {
      const bool asks_shape = is_indexed(kind_) && tokens_[at + 1].is(".");
      if (asks_shape && tokens_[at + 2].is("extent")) note_axis(tokens_, at + 3, operand_, expression_);
      is_fully_seen_ &= asks_shape;
      // A helper that is given the operand may ask for any position.
      if (!asks_shape) expression_.positioned |= 1U << operand_;
      return;
    }
    mentions_.push_back(*mention);
    if (tokens_[mention->open].is("[")) expression_.positioned |= 1U << operand_;
    const auto arguments = arguments_of(program_, mention->open);
    if (arguments && is_indexed(kind_) && tokens_[mention->open].is("(")) {
      expression_.ranks_needed.push_back(
          {operand_, static_cast<int>(arguments->size()), true, tokens_[at].place()});
    }
    if (!arguments || !is_markable(*mention) || expression_.lookups.size() + groups_.size() >= max_lookups) {
      is_fully_seen_ = false;
    } else {
      join_group(*mention, *arguments);
    }
  }

  /// `is_certain` says whether this is the only program that a compiler can see.
  void finish(bool is_certain) {
    const bool may_hold = is_certain && (kind_ == OperandKind::indexed || may_hold_writes());
    for (auto& [lookup, mentions] : groups_) {
      if (!lookup.reads && !lookup.writes) continue;
      lookup.may_hold = may_hold && !lookup.inputs.is_opaque;
      const std::string row = row_name(expression_.lookups.size());
      for (std::size_t k = 0; k < mentions.size() && lookup.may_hold; ++k) {
        if (k + 1 < mentions.size() && is_padding(tokens_, mentions[k], mentions[k + 1])) {
          mark(mentions[k], row, "pad");
          mark(mentions[++k], row, "pad");
        } else {
          mark(mentions[k], row,
               mentions[k].kind == Mention::Kind::add ? "add"
               : mentions[k].writes()                 ? "write"
                                                      : "read");
        }
      }
      expression_.lookups.push_back(std::move(lookup));
    }
    // An operand that is written gives a stand-in for its element, unless it is told that a value will do.
    for (const Mention& mention : kind_ == OperandKind::indexed_out ? mentions_ : MentionList()) {
      if (mention.kind == Mention::Kind::read && is_markable(mention)) mark(mention, "sj_each", "read");
    }
  }

 private:
  struct Group {
    Lookup lookup;
    MentionList mentions;
  };

  [[nodiscard]] bool is_markable(const Mention& mention) const {
    return !tokens_[mention.name + 1].is_from_macro();
  }

  void mark(const Mention& mention, std::string_view row, std::string_view purpose) {
    expression_.marks.try_emplace({tokens_[mention.name + 1].offset, true},
                                  fmt::format("[{}.{}()]", row, purpose));
  }

  void join_group(const Mention& mention, const std::vector<Phrase>& arguments) {
    Lookup lookup;
    lookup.operand = operand_;
    lookup.is_position = tokens_[mention.open].is("[");
    const Phrase all{mention.open + 1, tokens_[mention.open].partner - 1};
    Copy copy = copy_phrase(program_, expression_.kinds, all);
    lookup.arguments = std::move(copy.text);
    lookup.inputs = copy.inputs;
    for (int at = mention.name; at <= all.last + 1 && !copy.inputs.is_opaque; ++at)
      program_.roles[at].is_coordinate = true;

    auto group = std::ranges::find_if(groups_, [&](const Group& other) {
      return !lookup.inputs.is_opaque && other.lookup.inputs == lookup.inputs &&
             other.lookup.arguments == lookup.arguments && other.lookup.is_position == lookup.is_position;
    });
    if (group == groups_.end()) {
      for (const Phrase argument : arguments) {
        lookup.coordinates.push_back(read_coordinate(program_, expression_.kinds, argument));
        if (kind_ == OperandKind::indexed)
          lookup.coordinates.back().ramps = read_ramps(program_, expression_.kinds, argument);
      }
      group = groups_.insert(group, {std::move(lookup), {}});
    }
    using enum Mention::Kind;
    group->mentions.push_back(mention);
    group->lookup.reads |= mention.kind == read || mention.kind == update;
    group->lookup.writes |= mention.writes();
    group->lookup.is_atomic |= mention.kind == add || mention.kind == other;
    group->lookup.adds |= mention.kind == add;
  }

  /// Held elements reach memory after the statement, one lookup after another. The text must be unable to
  /// tell.
  [[nodiscard]] bool may_hold_writes() const {
    using enum Mention::Kind;
    if (!is_fully_seen_ || !is_written(kind_)) return false;
    MentionList touching;
    std::ranges::copy_if(mentions_, std::back_inserter(touching),
                         [](const Mention& each) { return each.kind != test; });
    const auto all_are = [&](auto... kinds) {
      return std::ranges::all_of(touching,
                                 [&](const Mention& each) { return ((each.kind == kinds) || ...); });
    };
    const auto is_used = [](const Group& group) { return group.lookup.reads || group.lookup.writes; };
    const auto used = static_cast<std::size_t>(std::ranges::count_if(groups_, is_used));
    if (std::ranges::any_of(groups_, [](const Group& group) { return group.lookup.inputs.is_opaque; }))
      return false;
    if (used == 1 && (kind_ == OperandKind::raw_out ? all_are(write) : all_are(read, write, update)))
      return true;
    // Each statement must come once, and in the order of the groups.
    const auto starts_group = [](const Group& group) {
      return group.mentions.size() == 1 || group.mentions[0].kind != test;
    };
    const auto is_nested = [&](const Mention& outer, const Mention& next) {
      const Phrase target = with_brackets(tokens_, {outer.name, tokens_[outer.open].partner});
      return next.name <= program_.role(target.first).clause.last;
    };
    return used == touching.size() && (all_are(write) || all_are(Mention::Kind::add)) &&
           !may_repeat(program_) &&
           (used == 1 || (std::ranges::all_of(groups_, starts_group) &&
                          std::ranges::adjacent_find(touching, is_nested) == touching.end()));
  }

  Program& program_;
  const Tokens& tokens_;
  Expression& expression_;
  int operand_;
  OperandKind kind_;
  MentionList mentions_;
  std::vector<Group> groups_;
  bool is_fully_seen_ = true;  ///< Whether every way to the operand's elements is in a group.
};

void read_lookups(Program& program, Expression& expression, bool is_certain) {
  const Tokens& tokens = program.tokens;
  std::vector<std::vector<int>> positions(expression.kinds.size());
  for (int at = program.start; at < tokens.size(); ++at) {
    if (const auto operand = program.numbered('x', at)) positions[*operand].push_back(at);
    if (tokens[at].is("extent") && tokens[at + 1].is("(") && program.is_built_in(at) &&
        !tokens[at - 1].is("::")) {
      expression.uses_extents = true;
      note_axis(tokens, at + 1, -1, expression);
    }
  }
  for (int operand = 0; operand < std::ssize(positions); ++operand) {
    if (is_ordinary(expression.kinds[operand])) continue;
    LookupFinder finder(program, expression, operand);
    for (const int at : positions[operand]) finder.add(at);
    finder.finish(is_certain);
  }
}

}  // namespace

OperandKind infer_indexed_kind(const Program& program, const std::vector<int>& mentions) {
  const Tokens& tokens = program.tokens;
  const auto has_shape = [&](int at) {
    return tokens[at + 1].is("(") ||
           (tokens[at + 1].is(".") && tokens[at + 2].is_any({"contains", "extent", "size"}));
  };
  if (std::ranges::none_of(mentions, has_shape)) return OperandKind::automatic;
  const auto writes = [&](int at) {
    return mention_at(program, at).value_or(Mention{Mention::Kind::read}).writes();
  };
  return std::ranges::any_of(mentions, writes) ? OperandKind::indexed_out : OperandKind::indexed;
}

void check_indexed_mentions(const Program& program, const std::vector<int>& mentions, OperandKind kind) {
  const Tokens& tokens = program.tokens;
  std::set<const Declaration*> aliases;
  for (const int at : mentions) {
    const Token& name = tokens[at];
    if (!is_indexed(kind)) {
      if (infer_indexed_kind(program, {at}) == OperandKind::automatic) continue;
      name.reject(
          fmt::format("{} is stated as {}, which takes no coordinates; state it as indexed or indexed_out, "
                      "or leave its kind out",
                      name.text, name_of(kind)));
    }
    const std::optional<Mention> mention = mention_at(program, at);
    if (kind == OperandKind::indexed && mention && mention->writes()) {
      if (tokens[at - 1].is("&") && !tokens[at - 3].text.starts_with("atomic")) {
        name.reject(
            fmt::format("an element of {0} has no address, since each read is checked; read each element "
                        "by its coordinates, or give the helper {0} itself",
                        name.text));
      }
      name.reject(
          fmt::format("{} is stated as indexed, which is only read; state it as indexed_out", name.text));
    }
    if (mention &&
        changes_through_alias(program, use_of(program, {at, tokens[mention->open].partner}), aliases)) {
      name.reject(
          fmt::format("an element of {0} is no C++ reference, so this would change only a copy; write to "
                      "{0}(...) itself, "
                      "or give the helper {0} and the coordinates",
                      name.text));
    }
    if (!mention && !tokens[at + 1].is(".") &&
        (tokens[at + 1].is("->") || takes_value(tokens[at - 1]) || takes_value(tokens[at + 1]))) {
      name.reject(fmt::format(
          "{0} is read by coordinates, so it is no pointer and has no current element; write {0}(...) "
          "here too, or pass the tensor a second time",
          name.text));
    }
  }
}

void find_lookups(Readings& readings, Expression& expression) {
  const bool is_certain = readings.programs.size() == 1 && !readings.programs[0].has_unread_text;
  for (Program& program : readings.programs) {
    expression.lookups.clear();  // Any one reading will do to estimate costs.
    read_lookups(program, expression, is_certain);
  }
  // A compiler may never see the mention.
  if (!is_certain) expression.ranks_needed.clear();
  if (readings.programs[0].has_unread_text) expression.positioned = ~0U;
}

}  // namespace scalarjit::scanner
