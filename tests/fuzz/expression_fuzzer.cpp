#include <algorithm>

#include "core/expression.hpp"
#include "core/limits.hpp"
#include "fuzzer.hpp"

/// The input is an expression and, after a backquote, a preamble.
void scalarjit::test::fuzz(std::string_view input) {
  const std::string_view text = input.substr(0, input.find('`'));
  KernelOptions options{.scalars = {DType::f32}};
  if (text.size() < input.size()) options.preamble = input.substr(text.size() + 1);
  const auto expression = scan_expression(text, options);

  require(expression->kinds.size() <= max_operands);
  require(std::ranges::count(expression->kinds, OperandKind::automatic) == 0);
  // Codegen inserts text at these offsets.
  const auto are_usable = [](const Insertions& insertions, const std::string& source) {
    return insertions.empty() || insertions.rbegin()->first.first <= source.size();
  };
  require(are_usable(expression->text_branches, expression->text));
  require(are_usable(expression->preamble_branches, expression->preamble));
  for (const Pass& pass : expression->passes)
    require(pass.text.size() == expression->text.size() && are_usable(pass.insertions, pass.text));
}
