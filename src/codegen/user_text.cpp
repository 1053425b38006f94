#include "codegen/user_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <embedded/templates.hpp>
#include <utility>

#include "codegen/library.hpp"
#include "core/dtype.hpp"
#include "core/fail.hpp"

namespace scalarjit {
namespace {

bool any_type(const Expression& expression, Span<DType> dtypes, bool (*test)(DType)) {
  return std::ranges::any_of(dtypes, test) || std::ranges::any_of(expression.scalars, test);
}

std::set<Vocabulary> groups_for(const Expression& expression, Span<DType> dtypes) {
  std::set<Vocabulary> groups = expression.vocabulary;
  groups.insert(Vocabulary::prelude);
  if (any_type(expression, dtypes, is_narrow_float) || groups.contains(Vocabulary::half_intrinsics))
    groups.insert(Vocabulary::narrow);
  if (any_type(expression, dtypes, is_pair) || groups.contains(Vocabulary::pairs))
    groups.insert({Vocabulary::arithmetic, Vocabulary::narrow, Vocabulary::pairs});
  if (any_type(expression, dtypes, is_complex)) groups.insert(Vocabulary::complex);
  if (!groups.contains(Vocabulary::complex)) groups.erase(Vocabulary::complex_math);
  return groups;
}

std::string_view file_of(Vocabulary group) {
  switch (group) {
    case Vocabulary::prelude: return embedded::prelude;
    case Vocabulary::constants: return embedded::constants;
    case Vocabulary::math: return embedded::math;
    case Vocabulary::arithmetic: return embedded::arithmetic;
    case Vocabulary::random: return embedded::random;
    case Vocabulary::overload: return embedded::overload;
    case Vocabulary::narrow: return embedded::narrow;
    case Vocabulary::half_intrinsics: return embedded::half_intrinsics;
    case Vocabulary::pairs: return embedded::pairs;
    case Vocabulary::complex: return embedded::complex;
    case Vocabulary::complex_math: return embedded::complex_math;
    case Vocabulary::atomics: return embedded::atomics;
  }
  return {};
}

std::string with_insertions(std::string_view text, const Insertions& insertions) {
  std::string result;
  std::size_t done = 0;
  for (const auto& [place, inserted] : insertions) {
    result.append(text.substr(done, place.first - done)).append(inserted);
    done = place.first;
  }
  return result.append(text.substr(done));
}

/// The markers go only where the pass has kept the text.
std::string pass_text(const Expression& expression, const Pass& pass, const Insertions& markers) {
  Insertions insertions = pass.insertions;
  for (const auto& [place, marker] : markers) {
    const std::size_t byte = place.first - (place.second ? 0 : 1);
    if (pass.text[byte] == expression.text[byte]) insertions[place].insert(0, marker);
  }
  std::string text = with_insertions(pass.text, insertions);
  return text.erase(text.find_last_not_of(" \n") + 1);
}

/// The results of earlier passes come from operands, and the last pass leaves the excerpt's own in others.
void add_excerpt(const Expression& expression, const Excerpt& excerpt, const Insertions& markers,
                 UserText& text) {
  for (const Pass& pass : excerpt.earlier) text.earlier.push_back(pass_text(expression, pass, markers));
  std::string recalled;
  std::string left;
  for (std::size_t k = excerpt.first_result; k < expression.kinds.size(); ++k)
    (is_written(expression.kinds[k]) ? left : recalled) += ", *" + parameter_name(expression, k);
  text.openings.assign(text.passes.size(),
                       fmt::format("const auto sj_known = sj::detail::recall<{}>(sj_found{});",
                                   known_before(excerpt.earlier.size()), recalled));
  if (!left.empty()) text.openings.back() += fmt::format(" sj::detail::leave(sj_found{});", left);
}

}  // namespace

std::string known_before(std::size_t pass) {
  return pass == 0 ? "sj::detail::Known<>" : fmt::format("sj::detail::KnownAfter<sj_Pass{}>", pass - 1);
}

std::string parameter_name(const Expression& expression, std::size_t operand) {
  const bool is_result = expression.excerpt && operand >= expression.excerpt->first_result;
  return is_result ? fmt::format("sj_result{}", operand - expression.excerpt->first_result)
                   : fmt::format("x{}", operand);
}

std::string vocabulary_for(const Expression& expression, Span<DType> dtypes) {
  std::string text;
  for (const Vocabulary group : groups_for(expression, dtypes)) text += join_templates({file_of(group)});
  for (const auto& [name, helpers] : expression.overloads) {
    text += fmt::format("SJ_OVERLOAD({}, void({}))\n\n", name, fmt::join(helpers, "), void("));
  }
  return text;
}

UserText user_text(const Expression& expression, Span<DType> dtypes) {
  for (std::size_t operand = 0; operand < expression.sizes_needed.size(); ++operand) {
    const auto& [bytes, complaint] = expression.sizes_needed[operand];
    if (std::cmp_greater(bytes, size_of(dtypes[operand]))) throw CompileError(complaint, "", expression.text);
  }
  if (expression.is_copy && dtypes[0] != dtypes[1]) {
    if (is_pair(dtypes[0]) || is_pair(dtypes[1])) {
      fail(ErrorCode::type,
           "a copy cannot turn {} into {}, because a pair holds two values; unpack one with '*x0 = "
           "x2->low(); *x1 = x2->high()', and pack one with '*x0 = {{*x1, *x2}}'",
           name_of(dtypes[1]), name_of(dtypes[0]));
    }
    return {"", fmt::format("*x0 = convert<{}>(*x1);", cpp_name_of(dtypes[0]))};
  }
  const bool widens = groups_for(expression, dtypes).contains(Vocabulary::narrow);
  Insertions markers = widens ? expression.text_branches : expression.marks;
  for (const auto& [place, marker] : expression.draws) markers[place] += marker;
  UserText text{
      widens ? with_insertions(expression.preamble, expression.preamble_branches) : expression.preamble,
      with_insertions(expression.text, markers)};
  for (const Pass& pass : expression.passes) text.passes.push_back(pass_text(expression, pass, markers));
  for (const std::string& macro : expression.own_macros) text.after_pass += fmt::format("#undef {}\n", macro);
  if (expression.excerpt) add_excerpt(expression, *expression.excerpt, markers, text);
  if (!text.preamble.empty())
    text.preamble = fmt::format("#line 1 \"preamble\"\n{}\n\n#line 1 \"statement\"", text.preamble);
  return text;
}

std::vector<std::string> notes_on(const Expression& expression, Span<DType> dtypes) {
  std::vector<std::string> notes = expression.notes;
  const auto computes_in_float = [](DType dtype) {
    return dtype == DType::f32 || dtype == DType::c64 || is_narrow_float(dtype);
  };
  const auto has_doubles = [](DType dtype) { return dtype == DType::f64 || dtype == DType::c128; };
  if (!expression.double_constant_note.empty() && std::ranges::any_of(dtypes, computes_in_float) &&
      std::ranges::none_of(dtypes, has_doubles)) {
    notes.push_back(expression.double_constant_note);
  }
  return notes;
}

}  // namespace scalarjit
