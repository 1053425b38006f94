#include "text/random_subset.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/dtype.hpp"

namespace scalarjit::test {
namespace {

/// Each choice draws from the dice in its own statement or in a braced list, so that the text does not depend
/// on the order in which a compiler evaluates arguments.
class SubsetWriter {
 public:
  SubsetWriter(Dice& dice, std::size_t first_operand, bool may_be_opaque, bool may_return)
      : dice_(dice),
        first_(first_operand),
        may_be_opaque_(may_be_opaque),
        may_return_(may_return),
        adds_(dice.one_in(2)) {}

  std::string program() {
    return fill({"{{ int k = i0, n = whole(*{a}); float f = 1.5f;\n{0}\n{1}\n*{b} = {2}; }}\n"},
                {block(2), block(1), small()});
  }

 private:
  using Texts = std::vector<std::string>;

  /// In the patterns, `a` and `b` are the ordinary operands, `t` is read by coordinates and `u` is written by
  /// them.
  std::string fill(std::initializer_list<std::string_view> patterns, Texts parts = {}) {
    parts.resize(4);
    const auto name = [&](std::size_t k) { return fmt::format("x{}", first_ + k); };
    return fmt::format(fmt::runtime(dice_.pick(std::vector(patterns))), parts[0], parts[1], parts[2],
                       parts[3], fmt::arg("a", name(0)), fmt::arg("b", name(1)), fmt::arg("t", name(2)),
                       fmt::arg("u", name(3)));
  }

  std::string row() {
    return fill(
        {"i0", "wrap(k, 6)", "clamp(n, 0, 5)", "5 - i0", "few", "(n > 0 ? 5 / n : 1)", "whole(*{a}) & 3"});
  }
  std::string column() {
    return fill(
        {"i1", "i1", "wrap(i1 + few, 16)", "i1 / 2", "15 - i1", "clamp(i1 - k, 0, 15)", "int(i1 * 0.5f)"});
  }

  std::string value(int depth) {
    if (depth == 0 || dice_.one_in(4))
      return fill({"k", "n", "f", "*{a}", "*{b}", "i1", "s0", "2", "0.25f", "true", "'a'", "{t}({0}, {1})",
                   "{t}({0}, {1})", "{t}[i]"},
                  {row(), column()});
    return fill({"{0} + {1}", "({0}) - ({1})", "({0}) * 3", "({0}) / s0", "-({0})",
                 "({2} ? /*+*/{0} : /*+*/{1})", "({2})", "by_value({0})", "larger({0}, {1})",
                 "first_above({0}, few)", "either({0}, {2})", "corner({t}, whole({0}))", "half({0})",
                 "Count(whole({0}))", "({t}.contains(i0 - k, i1 - 2) ? /*+*/{t}(i0 - k, i1 - 2) : 0)",
                 "(whole({0}) % 5 << 1)", "(k + 0u < 3)"},
                {value(depth - 1), value(depth - 1), condition(depth - 1)});
  }

  /// Any type can be given it.
  std::string small() { return fill({"(whole({0}) & 15)"}, {value(2)}); }

  std::string condition(int depth = 1) {
    return fill({"{0} < {1}", "{0} > 1 && {1} != 2", "i % 3 == 1 || {0} < 0", "!({0} >= {1})", "n & 1"},
                {value(depth), value(depth)});
  }

  /// Elements store only where no other does, and add anywhere.
  std::string scatter() {
    if (!adds_)
      return fill(
          {"{u}(i / 16, i % 16) = {0};", "{u}[i] += {0};", "n = {u}[i]++ & 7;", "{u}[i] = {u}[i] / 2 + {0};"},
          {small()});
    return fill({"atomic_add({u}({0}, {1}), {2});", "{u}({0}, {1}) += {2};", "--{u}({0}, {1});",
                 "{u}(few, 1) = {2} + {u}(few, 1);"},
                {row(), column(), small()});
  }

  std::string declaration() {
    if (may_be_opaque_ && dice_.one_in(3)) {
      return fill({"using cfg::k;", "using cfg::i1;", "enum : int {{ k = 1 }};", "int (i1) = 3;",
                   "int q = [&] {{ return 0; }}(), k = q + 4;",
                   "int w[2] = {{whole(s0), 1}}, n = w[i % 2];"});
    }
    return fill({"int k = {0};", "const int64_t i1 = {0};", "auto f = {1};", "bfloat16 f = {1};",
                 "int n{{int({0})}}, k = n + 1;"},
                {fill({"i % 16", "whole(*{a}) & 7", "few"}), fill({"*{a} * 0.5f", "s0", "float(i0)"})});
  }

  std::string simple() {
    if (dice_.one_in(5)) return scatter();
    return fill({"n = {0};", "n += {0}; n %= 50;", "f = {0} * 0.37f;", "f += 1;", "*{b} = {0};",
                 "*{a} = {0};", "{{ int m = {0}; swap(m, n); }}", "{{ auto& r = *{b}; r = {0}; }}",
                 "n = (f = 2, {0});", "{1} && (n = 3);"},
                {small(), fill({"({0})"}, {condition()})});
  }

  std::string statement(int depth) {
    if (may_return_ && dice_.one_in(10))
      return fill({"if ({0}) return;", "if ({0}) {{ {1} return; }} else {{ {2} }}"},
                  {condition(), simple(), simple()});
    if (depth == 0 || dice_.one_in(3)) return simple();
    return fill(
        {"if ({0}) {1}", "if ({0}) {1} else {2}", "for (int k = 0; k < few; ++k) {{ {1} }}",
         "for (int j = 0; j < i % 4; j++) {{ if ({0}) continue; {1} }}",
         "for (int j = 0; j < 4; j += 1) {{ {1} if ({0}) break; {2} }}", "{{ int j = 3; while (j--) {1} }}",
         "{{ int j = 0; do {{ if ({0}) break; {1} }} while (++j < 2); }}",
         "{{ int p = 1, q = 2; for (int j = 0; j < i0; ++j) swap(p, q); n = p; }}"},
        {condition(), block(depth - 1), block(depth - 1)});
  }

  std::string block(int depth) {
    const std::string start = dice_.one_in(3) ? declaration() : "";
    std::string rest;
    for (int left = dice_.between(1, 2); left > 0; --left) rest += " " + statement(depth);
    return fmt::format("{{ {}{} }}", start, rest);
  }

  Dice& dice_;
  std::size_t first_;
  bool may_be_opaque_;
  bool may_return_;
  bool adds_;
};

}  // namespace

std::string random_subset_program(Dice& dice, std::vector<DType>& dtypes, bool may_be_opaque,
                                  bool may_return) {
  SubsetWriter writer(dice, dtypes.size(), may_be_opaque, may_return);
  for (int k = 0; k < 3; ++k)
    dtypes.push_back(dice.pick(number_dtypes.first(static_cast<std::size_t>(DType::c64))));
  dtypes.push_back(DType::i32);
  return writer.program();
}

}  // namespace scalarjit::test
