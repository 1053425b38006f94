#include "text/random_programs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "conformance/trial.hpp"
#include "core/dtype.hpp"
#include "text/random_subset.hpp"

namespace scalarjit::test {
namespace {

constexpr int operands_each = 4;

constexpr std::string_view common_preamble = R"(
#define SAME(v) (v)
#define SET(to, v) to = v
#define WHEN(c) if (c)
#define TWICE(statement) statement statement
#define BOTH(a, b) a; b;
#define FIRST(a, ...) a
#define JOIN(a, b) a##b
#define UNUSED (*x31 = i7)
int whole(double v) { return v > -100 && v < 100 ? int(v) : 7; }
template <class T> T by_value(T v) { T old = v; v = T(1); return old; }
template <class T> T by_const(const T& v) { return v; }
template <class T> T& same(T& v) { return v; }
template <class T, class V> void set(T& to, V v) { to = v; }
template <class V, class T> void set_second(V v, T&& to) { to = v; }
template <class T, class V> void set_through(T* to, V v) { *to = v; }
template <class... T> void clear(T&... all) { ((all = 0), ...); }
template <class A, class B> double larger(A a, B b) { return a < b ? /*+*/b : /*+*/a; }
template <class T> struct Holder { T& held; };
template <class T> struct Both { T* all[2]; };
template <class T> struct Cell { T own; T& get() { return own; } };
)";

/// An lvalue, as text that binds at least as tightly as a prefix operator.
struct Lvalue {
  std::string text;
  DType dtype;
  bool is_binding = false;  ///< C++17 lets no lambda capture a structured binding.
};

/// Writes one program. Each choice draws from the dice in its own statement or in a braced list, so that the
/// text does not depend on the order in which a compiler evaluates arguments.
class ProgramWriter {
 public:
  ProgramWriter(Dice& dice, std::vector<Lvalue> operands, bool may_return)
      : dice_(dice), places_(std::move(operands)), may_return_(may_return) {}

  /// One to `most` statements in braces.
  std::string block(int depth, int most) {
    const std::size_t visible = places_.size();
    std::string text = "{\n";
    for (int left = dice_.between(1, most); left > 0; --left) {
      text += dice_.one_in(4) ? declaration() : statement(depth);
      text += dice_.one_in(6) ? distraction() : "\n";
    }
    places_.resize(visible);
    return text + "}";
  }

  /// Statements at the top level, with reductions among them whose results are exact.
  std::string reducing(const std::string& last, bool scatters) {
    table_ = scatters ? last : "";
    std::string text = "int total = 0;\n";
    for (int left = dice_.between(1, 3); left > 0; --left) text += declaration() + "\n";
    // Reductions of one place, which little else touches, show a change that the library missed.
    while (places_.size() > 3 && !dice_.one_in(4)) places_.erase(places_.begin());
    const std::string usual = dice_.pick(places_).text;
    for (int k = dice_.between(2, RandomPrograms::most_reductions / 2); k > 0; --k) {
      for (int left = dice_.between(0, 2); left > 0; --left)
        text += (dice_.one_in(4) ? declaration() : statement(dice_.between(0, 1))) + "\n";
      if (scatters && dice_.one_in(8))
        text += fill({"BOTH(atomic_add({0}[1], 1), {1} += 1)\n"}, {table_, dice_.pick(places_).text});
      text +=
          fill({"const int r{0} = reduce_sum(whole({1}));", "auto r{0} = reduce_max(whole({1}) * (i % 5));",
                "int t{0} = whole({2}), r{0} = t{0} + reduce_sum(whole({1}));",
                "int r{0} = reduce_sum(whole({1})) - reduce_max(whole({2}) * (i % 2));",
                "int r{0} = reduce_sum(whole({1}) + reduce_sum(whole({2})) % 3);",
                "int r{0} = 1; if (reduce_sum(whole({1})) % 2) r{0} = whole({2});"},
               {std::to_string(k), dice_.one_in(4) ? value(1) : usual, value(1)});
      text += fmt::format("\ntotal = (3 * total + r{}) % 1009;\n", k);
      if (dice_.one_in(4)) text += fmt::format("{} = (r{} & 7);\n", place().text, k);
    }
    return text + block(1, 2) + fill({scatters ? "atomic_add({0}[i], total);" : "*{0} = total;"}, {last});
  }

 private:
  using Texts = std::vector<std::string>;

  /// One of the patterns, in which {0}, {1}, ... stand for the parts.
  std::string fill(std::initializer_list<std::string_view> patterns, Texts parts) {
    parts.resize(5);
    std::vector legal(patterns);
    if (std::ranges::any_of(places_, &Lvalue::is_binding))
      std::erase_if(legal, [](std::string_view each) { return each.find("[&") != std::string_view::npos; });
    return fmt::format(fmt::runtime(dice_.pick(legal)), parts[0], parts[1], parts[2], parts[3], parts[4]);
  }

  Lvalue plain_place(DType dtype) {
    Lvalue place = dice_.pick(places_);
    while (place.dtype != dtype) place = dice_.pick(places_);
    return place;
  }

  Lvalue place() {
    const auto [text, dtype, is_binding] = dice_.pick(places_);
    if (!dice_.one_in(3)) return {text, dtype};
    return {fill({"({0})", "SAME({0})", "same({0})", "FIRST({0}, {1})", "*&{0}", "(&{0})[0]",
                  "(i % 2 ? {0} : {1})", "({2} > 1 ? {0} : i % 3 ? {1} : {0})", "((void)0, {0})",
                  "static_cast<{3}&>({0})"},
                 {text, plain_place(dtype).text, dice_.pick(places_).text, std::string(cpp_name_of(dtype))}),
            dtype};
  }

  /// It has no side effect, and at most multiplies a place by a small number.
  std::string value(int depth = 2) {
    if (depth == 0 || dice_.one_in(3)) {
      return dice_.one_in(4) ? fill({"0", "3", "1.5f", "0.3", "i", "s0", "true", "int(sizeof({0}))"},
                                    {dice_.pick(places_).text})
                             : place().text;
    }
    return fill(
        {"{0} + {1}", "({0}) - ({1})", "({0}) * 3", "({0}) / 2", "-({0})", "({2} ? /*+*/{0} : /*+*/{1})",
         "({2} ? /*+*/{0} : /*+*/{1})", "({2} ? /*+*/{0} : !({2}) ? 2 : /*+*/{1})", "({2})", "by_value({0})",
         "by_const({0})", "larger({0}, {1})", "(whole({0}) & whole({1}))", "(float)({0})", "half({0})",
         "bfloat16({0})", "SAME({0})", "[&] {{ return {0}; }}()"},
        {value(depth - 1), value(depth - 1), condition(depth - 1)});
  }

  std::string condition(int depth = 1) {
    return fill({"{0} < {1}", "{0} > {1}", "{0} >= 1 && {1} != 2", "i % 3 == 1 || {0} < 0", "i & 4"},
                {value(depth), value(depth)});
  }

  /// A value that the type can be given, and can be added to a few times.
  std::string value_for(DType dtype) {
    return dtype <= DType::u64 ? fmt::format("whole({})", value()) : value();
  }

  std::string declaration() {
    const auto [text, dtype, is_binding] = place();
    const std::string name = fmt::format("{}{}", dice_.one_in(4) ? "x1" : "v", 100 + names_++);
    const Texts parts = {name, text, std::string(cpp_name_of(dtype)), value_for(dtype)};
    if (dice_.one_in(3)) return part_of_local(parts, dtype);
    const int form = dice_.between(0, 5);
    places_.push_back({form == 0 ? "*" + name : form == 1 ? name + ".held" : name, dtype});
    if (form == 0) return fill({"auto* {0} = &{1};", "{2}* const {0}(&{1});"}, parts);
    if (form == 1)
      return fill({"Holder<{2}> {0}{{{1}}};", "Holder<{2}> {0} = {{{1}}};", "auto {0} = Holder<{2}>{{{1}}};"},
                  parts);
    return fill({"auto {0} = {1};", "{2} {0}(({3}));", "auto& {0} = {1};", "auto&& {0} = {1};",
                 "{2}& {0}{{{1}}};", "{2} &{0}({1});", "decltype(auto) {0} = ({1});",
                 "{2} {0}_ = {2}(1), &{0} = {1};", "using {0}_ = {2}&; {0}_ {0} = {1};",
                 "typedef {2} &{0}_; {0}_ {0}({1});", "const auto& {0}_ = {1}; auto {0} = {0}_;"},
                parts);
  }

  /// The declaration of a local with a part that is a new place.
  std::string part_of_local(const Texts& parts, DType dtype) {
    constexpr std::array<std::array<std::string_view, 2>, 9> forms = {{
        {"{2} {0}[2] = {{{1}, {1}}};", "{0}[1]"},
        {"{2} {0}[1][1] = {{{{{1}}}}};", "**{0}"},
        {"{2} {0}_[1] = {{{1}}}; {2}(&{0})[1] = {0}_;", "{0}[0]"},
        {"struct {{ {2} v; }} {0}{{{1}}};", "{0}.v"},
        {"union {0}_ {{ {2} v; }} {0} = {{{1}}};", "{0}.v"},
        {"Cell<{2}> {0}{{{1}}};", "{0}.get()"},
        {"auto [{0}] = Cell<{2}>{{{1}}};", "{0}"},
        {"using {0}_ = {2}; {0}_ {0}__ = {1}, {0} = {0}__;", "{0}"},
        {"auto {0} = [v = {1}]() mutable -> auto& {{ return v; }};", "{0}()"},
    }};
    const auto [declaration, part] = forms.at(dice_.between(0, forms.size() - 1));
    places_.push_back({fill({part}, parts), dtype, declaration.starts_with("auto [")});
    return fill({declaration}, parts);
  }

  std::string assignment() {
    if (!table_.empty() && dice_.one_in(8))
      return fill({"atomic_add({0}[i % 5], whole({1}));"}, {table_, value(1)});
    const auto [text, dtype, is_binding] = place();
    const Texts parts = {text, value_for(dtype), plain_place(dtype).text, condition(),
                         std::string(cpp_name_of(dtype))};
    if (dice_.one_in(2))
      return fill({"{0} = {1};", "{0} = {1};", "{0} = {2};", "{0} += {1};", "{0} -= {1};"}, parts);
    if (dtype != DType::boolean && dice_.one_in(8)) return fill({"++{0};", "({0})--;"}, parts);
    return fill({"SET({0}, {1});", "set({0}, {1});", "set_second({1}, {0});", "JOIN(s, et)({0}, {1});",
                 "set_through(&{0}, {1});", "clear({0}, {2});", "({3}) && ({0} = {1});",
                 "{3} ? set({0}, {1}) : clear({2});", "{3} ? {0} = {1} : {2};", "{0} = {2} = {1};",
                 "[&] {{ if ({3}) return; {0} = {1}; }}();", "[](auto& to, auto v) {{ to = v; }}({0}, {1});",
                 "[&, &to = {0}] {{ to = {1}; }}();",
                 "{{ Both<{4}> both = {{&{0}, &{2}}}; for (auto* each : both.all) *each = {1}; }}"},
                parts);
  }

  std::string statement(int depth) {
    if (may_return_ && dice_.one_in(12))
      return fill({"if ({0}) return;", "WHEN({0}) {{ return; }}"}, {condition()});
    if (depth == 0 || dice_.one_in(2)) return assignment();
    return fill(
        {"if ({0}) {1}", "if ({0}) {1} else {2}", "if ({0}) {3} else {2}", "if ({0}) {1} else if (i % 2) {3}",
         "WHEN({0}) {1}", "{1}", "for (int k = 0; k < i % 3; ++k) {1}", "for (int64_t i = 0; i < 2; ++i) {3}",
         "do {{ if ({0}) break; {1} }} while (0);",
         "for (int k = 0; k < 2; ++k) {{ if ({0}) continue; {1} }}",
         "switch (i % 3) {{ case 0: {1} break; case 1: {3} default: {2} }}", "{{ TWICE({4}) }}",
         "{{ auto later = [&] {1}; {3} if ({0}) later(); }}", "if constexpr (sizeof(int) == 3) {1} else {2}"},
        {condition(), block(depth - 1, 2), block(depth - 1, 2), assignment(),
         fill({"{0} += 1;"}, {dice_.pick(places_).text})});
  }

  /// Text that looks like an assignment and may or may not be one.
  std::string distraction() {
    return fill({" // {0} \\\n {0}\n", " /* {2} = 1; {{ */\n", "\n#if 0\n{0}\n#endif\n",
                 "\n#ifdef SAME\n{0}\n#else\n{1}\n#endif\n",
                 "\n#if defined(MISSING) || 2 < 1\n{0}\n#elif 1\n{1}\n#endif\n", " (void)sizeof(\"{0}\");\n",
                 "\n#define LATER {0}\n#undef LATER\n", "\n#define NOW {2} = 1;\nNOW\n#undef NOW\n"},
                {assignment(), assignment(), dice_.pick(places_).text});
  }

  Dice& dice_;
  std::vector<Lvalue> places_;
  bool may_return_;
  std::string table_;
  int names_ = 0;
};

}  // namespace

RandomPrograms::RandomPrograms(std::uint64_t seed, Style own_style)
    : style(own_style), preamble(common_preamble) {
  Dice dice(seed);
  if (style == Style::looks_up) {
    // One opaque statement makes much of the rest opaque too, so most texts have none.
    for (int program = 0; program < count; ++program)
      text +=
          random_subset_program(dice, dtypes, seed % 3 == 0 && program + 2 >= count, program + 1 == count);
    preamble += subset_preamble;
    return;
  }
  const auto real_dtypes = number_dtypes.first(static_cast<std::size_t>(DType::c64));
  for (int program = 0; program < count; ++program) {
    std::vector<Lvalue> operands;
    for (int k = 0; k < operands_each; ++k) {
      const DType dtype = k > 0 && dice.one_in(2) ? dtypes.back() : dice.pick(real_dtypes);
      operands.push_back({fmt::format("*x{}", dtypes.size()), dtype});
      dtypes.push_back(dtype);
    }
    ProgramWriter writer(dice, std::move(operands), program + 1 == count);
    if (style != Style::elementwise) {
      text = writer.reducing(fmt::format("x{}", dtypes.size()), style == Style::scatters);
      dtypes.push_back(DType::i32);
      return;
    }
    text += writer.block(2, 4) + "\n";
  }
}

}  // namespace scalarjit::test
