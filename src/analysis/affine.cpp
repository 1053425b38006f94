#include "analysis/affine.hpp"

#include <cmath>
#include <cstdlib>
#include <limits>
#include <optional>

#include "core/dtype.hpp"

namespace scalarjit::analysis {
namespace {

using ir::Id;
using ir::Op;

/// Larger factors go to the rest, so that no sum of terms can overflow.
constexpr std::int64_t largest_factor = 1 << 20;
constexpr double small_rest = 1 << 28;
constexpr double any_size = std::numeric_limits<double>::infinity();

std::int64_t lowest_bit(std::int64_t value) { return value & -value; }

/// `a + factor * b`
std::optional<Affine> plus_multiple(Affine a, std::int64_t factor, const Affine& b) {
  if (factor < -largest_factor || factor > largest_factor) return {};
  for (const auto& [index, own] : b.terms) {
    if (std::abs(a.terms[index] += factor * own) > largest_factor) return {};
    if (a.terms[index] == 0) a.terms.erase(index);
  }
  a.rest |= b.rest;
  a.rest_multiple = std::min(lowest_bit(a.rest_multiple | factor * b.rest_multiple), largest_factor);
  a.is_narrowed |= b.is_narrowed;
  a.rest_size += factor == 0 ? 0 : std::abs(static_cast<double>(factor)) * b.rest_size;
  return a;
}

std::optional<Affine> form_of(const ir::Program& program, Id id, std::span<const Affine> forms) {
  const ir::Instruction& own = program[id];
  if (own.op == Op::index) return Affine{.terms = {{static_cast<int>(own.number), 1}}};
  if (const std::optional<std::int64_t> value = program.integer(id))
    return Affine{.rest_multiple = *value == 0 ? 0 : lowest_bit(*value | largest_factor),
                  .rest_size = std::abs(static_cast<double>(*value))};
  // Arithmetic in any other type may wrap within a row.
  if (own.type != DType::i32 && own.type != DType::i64 && own.type != DType::u64) return {};
  if (own.op == Op::cast && is_integer(program[own.inputs[0]].type.value_or(DType::f32))) {
    Affine form = forms[own.inputs[0]];
    if (own.type != DType::i32 || form.terms.empty()) return form;
    form.is_narrowed = true;
    return form.rest_size <= small_rest ? std::optional(form) : std::nullopt;
  }
  if (own.is(Op::unary, "+") || own.is(Op::unary, "-"))
    return plus_multiple({}, own.name == "+" ? 1 : -1, forms[own.inputs[0]]);
  if (own.op != Op::binary) return {};
  const Affine& a = forms[own.inputs[0]];
  const Affine& b = forms[own.inputs[1]];
  const std::optional<std::int64_t> left = program.integer(own.inputs[0]);
  const std::optional<std::int64_t> right = program.integer(own.inputs[1]);
  if (own.name == "+" || own.name == "-") return plus_multiple(a, own.name == "+" ? 1 : -1, b);
  if (own.name == "*" && right) return plus_multiple({}, *right, a);
  if (own.name == "*" && left) return plus_multiple({}, *left, b);
  if (own.name == "<<" && right && *right >= 0 && *right < 32)
    return plus_multiple({}, std::int64_t{1} << *right, a);
  return {};
}

}  // namespace

std::vector<Affine> affine_forms(const ir::Program& program, std::span<const ir::Inputs> inputs) {
  std::vector<Affine> forms;
  for (Id id = 0; id < program.size(); ++id)
    forms.push_back(form_of(program, id, forms)
                        .value_or(Affine{.rest = inputs[id], .rest_multiple = 1, .rest_size = any_size}));
  return forms;
}

}  // namespace scalarjit::analysis
