#include "codegen/user_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <embedded/templates.hpp>

#include "codegen/library.hpp"
#include "core/dtype.hpp"
#include "core/kernel_source.hpp"

namespace scalarjit {
namespace {

bool any_type(const Expression& expression, Span<DType> dtypes, bool (*test)(DType)) {
  return std::ranges::any_of(dtypes, test) || std::ranges::any_of(expression.scalars, test);
}

bool involves_narrow_floats(const Expression& expression, Span<DType> dtypes) {
  return expression.names_narrow_float || any_type(expression, dtypes, is_narrow_float);
}

std::string with_widened_branches(std::string text, const std::vector<std::size_t>& branches) {
  for (auto offset = branches.rbegin(); offset != branches.rend(); ++offset)
    text.insert(*offset, widening_marker);
  return text;
}

}  // namespace

std::string vocabulary_for(const Expression& expression, Span<DType> dtypes) {
  std::string text = join_templates({embedded::prelude, embedded::math});
  if (involves_narrow_floats(expression, dtypes)) text += join_templates({embedded::narrow});
  if (expression.names_complex || any_type(expression, dtypes, is_complex))
    text += join_templates({embedded::complex});
  return text;
}

UserText user_text(const Expression& expression, Span<DType> dtypes) {
  UserText text{expression.preamble, expression.text};
  if (involves_narrow_floats(expression, dtypes)) {
    text.statement = with_widened_branches(text.statement, expression.text_branches);
    text.preamble = with_widened_branches(text.preamble, expression.preamble_branches);
  }
  if (!text.preamble.empty())
    text.preamble = fmt::format("#line 1 \"preamble\"\n{}\n\n#line 1 \"statement\"", text.preamble);
  if (expression.is_copy && dtypes[0] != dtypes[1])
    text.statement = fmt::format("*x0 = convert<{}>(*x1);", cpp_name_of(dtypes[0]));
  return text;
}

}  // namespace scalarjit
