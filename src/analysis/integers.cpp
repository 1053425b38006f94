#include "analysis/integers.hpp"

#include <algorithm>
#include <cmath>

#include "core/dtype.hpp"
#include "ir/types.hpp"

namespace scalarjit::analysis {
namespace {

using ir::Id;
using ir::Op;

constexpr double endless = std::numeric_limits<double>::infinity();
constexpr double largest_exact = 0x1p52;
/// The product of two such numbers cannot overflow.
constexpr std::int64_t largest_number = std::int64_t{1} << 31;
/// Longer sums are seldom coordinates, and would make the time quadratic.
constexpr std::size_t most_terms = 12;
constexpr std::int64_t largest_multiple = 1 << 16;

bool is_modest(std::int64_t number) { return number >= -largest_number && number <= largest_number; }

std::int64_t power_dividing(std::int64_t number) {
  number |= largest_multiple;
  return number & -number;
}

/// An interval with an infinite end may have wrapped around, so nothing is known of it.
Interval exactly(double low, double high) {
  return std::abs(low) <= largest_exact && std::abs(high) <= largest_exact ? Interval{low, high} : Interval{};
}

Interval product(Interval a, Interval b) {
  if (!a.is_within({}) || !b.is_within({})) return {};
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return exactly(low, high);
}

Interval lesser(Interval a, Interval b) { return {std::min(a.low, b.low), std::min(a.high, b.high)}; }
Interval greater(Interval a, Interval b) { return {std::max(a.low, b.low), std::max(a.high, b.high)}; }

bool holds_integer(const ir::Instruction& own) { return own.type && is_integer(*own.type); }

}  // namespace

Interval Interval::of(DType type) {
  if (type == DType::boolean) return {0, 1};
  const double count = size_of(type) == 8 ? endless : std::exp2(8 * size_of(type));
  return is_signed_integer(type) ? Interval{-count / 2, count / 2 - 1} : Interval{0, count - 1};
}

bool Interval::is_within(Interval other) const {
  return std::isfinite(low) && std::isfinite(high) && low >= other.low && high <= other.high;
}

std::optional<Linear> Linear::plus(std::int64_t factor, const Linear& other) const {
  if (!is_modest(factor)) return {};
  Linear sum{terms, constant + factor * other.constant};
  for (const auto& [value, own] : other.terms) {
    auto term = std::ranges::lower_bound(sum.terms, value, {}, &Terms::value_type::first);
    if (term == sum.terms.end() || term->first != value) term = sum.terms.insert(term, {value, 0});
    if (!is_modest(term->second += factor * own)) return {};
    if (term->second == 0) sum.terms.erase(term);
  }
  if (!is_modest(sum.constant) || sum.terms.size() > most_terms) return {};
  return sum;
}

std::int64_t Linear::factor_of(Id value) const {
  const auto term = std::ranges::find(terms, value, &Terms::value_type::first);
  return term == terms.end() ? 0 : term->second;
}

void Integers::assume(Id id, Interval range, std::int64_t multiple) {
  facts_of(id) = {{.terms = {{id, 1}}}, range, power_dividing(multiple)};
}

double Integers::assume_test_passed(const CountedLoop& loop) {
  const DType type = program_[loop.counter].type.value_or(DType::f32);
  if (!is_integer(type)) return endless;
  const Interval start = range(loop.first);
  const Interval end = range(loop.bound);
  const auto step = static_cast<double>(loop.step);
  const double rounds = loop.rounds(step > 0 ? end.high - start.low : end.low - start.high);
  const double stop = loop.reaches_bound ? 0 : 1;
  Interval values = step > 0 ? Interval{start.low, end.high - stop} : Interval{end.low + stop, start.high};
  if (start.is_point()) (step > 0 ? values.high : values.low) = start.low + (rounds - 1) * step;

  // Neither the test nor the last step may wrap around.
  const Interval all = Interval::of(type);
  const bool is_signed =
      is_signed_integer(type) && is_signed_integer(program_[loop.bound].type.value_or(type));
  const Interval allowed = {is_signed ? all.low : 0, all.high};
  const bool is_sure = start.is_within(allowed) && end.is_within(allowed) && values.low <= values.high &&
                       Interval{values.low + step, values.high + step}.is_within(allowed);
  assume(loop.counter, is_sure ? values : all, loop.step | multiple(form(loop.first)));
  return rounds;
}

std::optional<Linear> Integers::exact_form(const ir::Instruction& instruction) {
  const auto is_integer_value = [&](Id id) { return holds_integer(program_[id]); };
  if (!holds_integer(instruction) || instruction.type == DType::boolean ||
      (instruction.op != Op::cast && instruction.op != Op::unary && instruction.op != Op::binary) ||
      !std::ranges::all_of(instruction.inputs, is_integer_value))
    return {};
  const Linear& a = form(instruction.inputs[0]);
  if (instruction.op == Op::cast || instruction.is(Op::unary, "+")) return a;
  if (instruction.op == Op::unary) return instruction.name == "-" ? Linear{}.plus(-1, a) : std::nullopt;

  const Linear& b = form(instruction.inputs[1]);
  if (instruction.name == "+" || instruction.name == "-") return a.plus(instruction.name == "+" ? 1 : -1, b);
  if (instruction.name == "*" && b.terms.empty()) return Linear{}.plus(b.constant, a);
  if (instruction.name == "*" && a.terms.empty()) return Linear{}.plus(a.constant, b);
  if (instruction.name == "<<" && b.terms.empty() && b.constant >= 0 && b.constant < 31)
    return Linear{}.plus(std::int64_t{1} << b.constant, a);
  return {};
}

Interval Integers::range(const Linear& form) {
  Interval sum{static_cast<double>(form.constant), static_cast<double>(form.constant)};
  for (const auto& [value, factor] : form.terms) {
    const Interval term =
        product(facts_of(value).range, {static_cast<double>(factor), static_cast<double>(factor)});
    sum = exactly(sum.low + term.low, sum.high + term.high);
  }
  return sum;
}

Interval Integers::range(Id id) {
  if (!holds_integer(program_[id])) return {};
  const Interval all = Interval::of(program_[id].type.value_or(DType::i64));
  // Only a term of its own keeps a finite end beside an infinite one.
  const Interval own = form(id).factor_of(id) != 0 ? facts_of(id).range : range(form(id));
  return own.low >= all.low && own.high <= all.high ? own : all;
}

std::int64_t Integers::multiple(const Linear& form) {
  std::int64_t bits = form.constant;
  for (const auto& [value, factor] : form.terms) bits |= factor * facts_of(value).multiple;
  return power_dividing(bits);
}

std::optional<bool> Integers::outcome(const ir::Instruction& instruction) {
  if (instruction.op != Op::binary || !lex::Token{.text = instruction.name}.is_any({"<", "<=", ">", ">="}))
    return {};
  Interval a = range(instruction.inputs[0]);
  Interval b = range(instruction.inputs[1]);
  const DType type = ir::common_type(program_[instruction.inputs[0]].type.value_or(DType::f32),
                                     program_[instruction.inputs[1]].type.value_or(DType::f32));
  if (!is_integer(type) || !a.is_within(Interval::of(type)) || !b.is_within(Interval::of(type))) return {};
  if (instruction.name.starts_with('>')) std::swap(a, b);
  const double gap = instruction.name.ends_with('=') ? 0 : 1;
  if (a.high + gap <= b.low) return true;
  if (a.low + gap > b.high) return false;
  return {};
}

Integers::Facts& Integers::facts_of(Id id) {
  // Inputs come before their users, so this goes no deeper.
  while (std::ssize(facts_) <= id) facts_.push_back(work_out(static_cast<Id>(facts_.size())));
  return facts_[id];
}

Integers::Facts Integers::work_out(Id id) {
  const ir::Instruction& own = program_[id];
  Facts facts{{.terms = {{id, 1}}}};
  if (!holds_integer(own)) return facts;
  if (const std::optional<std::int64_t> value = program_.integer(id); value && is_modest(*value))
    return {{.constant = *value}};
  if (const std::optional<Interval> given = given_(id)) {
    // Finer multiples would tell apart more shapes than any access needs.
    constexpr std::int64_t useful_multiple = 16;
    const std::int64_t divisor =
        given->is_point() ? static_cast<std::int64_t>(given->low) | useful_multiple : 1;
    return {facts.form, *given, power_dividing(divisor)};
  }
  const DType type = own.type.value_or(DType::i64);
  const Interval all = Interval::of(type);
  const std::optional<Linear> exact = exact_form(own);
  if (exact && (size_of(type) == 8 || range(*exact).is_within(all))) return {*exact};

  const Interval found = exact ? all : range_of_term(own);
  facts.range = found.low >= all.low && found.high <= all.high ? found : all;
  if (exact) facts.multiple = multiple(*exact);
  if (own.is(Op::binary, "*"))
    facts.multiple = power_dividing(multiple(form(own.inputs[0])) * multiple(form(own.inputs[1])));
  return facts;
}

Interval Integers::range_of_term(const ir::Instruction& own) {
  const auto input = [&](std::size_t k) { return k < own.inputs.size() ? range(own.inputs[k]) : Interval{}; };
  if (own.op == Op::select || own.op == Op::join)
    return {std::min(input(1).low, input(2).low), std::max(input(1).high, input(2).high)};
  if (own.op != Op::binary && own.op != Op::call) return {};

  const Interval a = input(0);
  const Interval b = input(1);
  const lex::Token name{.text = own.name};
  if (name.is("*")) return product(a, b);
  if (name.is_any({"min", "minimum"})) return lesser(a, b);
  if (name.is_any({"max", "maximum"})) return greater(a, b);
  if (name.is("clamp")) return lesser(greater(a, b), input(2));
  if (b.low < 1 || !b.is_within({})) return {};
  if (name.is("&")) return {0, b.high};
  if (name.is_any({"wrap", "floor_mod", "reflect"})) return {0, b.high - 1};
  if (a.low < 0 || !a.is_within({})) return {};
  if (name.is("%")) return {0, std::min(a.high, b.high - 1)};
  if (name.is_any({"/", "floor_div"})) return {std::floor(a.low / b.high), std::floor(a.high / b.low)};
  if (name.is(">>") && b.high < 31)
    return {std::floor(a.low / std::exp2(b.high)), std::floor(a.high / std::exp2(b.low))};
  return {};
}

}  // namespace scalarjit::analysis
