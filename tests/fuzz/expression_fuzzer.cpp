#include <algorithm>

#include "codegen/statement.hpp"
#include "core/dtype.hpp"
#include "core/limits.hpp"
#include "expression/specialize.hpp"
#include "fuzzer.hpp"
#include "ir/check.hpp"
#include "ir/dump.hpp"

/// The input is an expression and, after a backquote, a preamble.
void scalarjit::test::fuzz(std::string_view input) {
  const std::string_view text = input.substr(0, input.find('`'));
  KernelOptions options{.scalars = {DType::f32}};
  if (text.size() < input.size()) options.preamble = input.substr(text.size() + 1);
  if (input.starts_with(' ')) {
    options.operand_names = {"y", "x", "max"};
    options.scalar_names = {"a"};
  }
  const auto expression = read_expression(text, options);
  require(expression->kinds.size() <= max_operands);
  require(std::ranges::count(expression->kinds, OperandKind::automatic) == 0);
  require(ir::find_flaw(expression->program).empty());

  Specialization wanted{.dtypes = {}, .merges = {true, true}};
  for (std::size_t k = 0; k < expression->kinds.size(); ++k)
    wanted.dtypes.push_back(all_dtypes.at((input.size() + 5 * k) % all_dtypes.size()));
  const auto typed = specialize(expression, wanted);
  require(ir::find_flaw(typed->program).empty() && ir::find_flaw(typed->lookups.places).empty());
  require(!ir::dump(typed->program).empty());
  require(!statement_of(*typed, {}, "", {.has_narrow_floats = true}, false).definitions.empty());
}
