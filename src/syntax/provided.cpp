#include "syntax/provided.hpp"

#include <fmt/format.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "ir/builtins.hpp"
#include "scalarjit/strided_shape.hpp"

namespace scalarjit::syntax {

std::optional<Provided> find_provided(const ir::Program& program, const Globals& globals,
                                      std::string_view name) {
  using enum Provided::Sort;
  for (int k = 0; program.is_named && k < std::ssize(program.operands); ++k) {
    if (program.operands[k].name == name) return Provided{operand, k};
  }
  for (int k = 0; program.is_named && k < std::ssize(program.scalars); ++k) {
    if (program.scalars[k].name == name) return Provided{scalar, k};
  }
  if (!std::ranges::all_of(globals.named(name), &Global::is_nested)) return {};
  if (name == "i") return Provided{index, ir::flat_index};
  if (name == "index") return Provided{coordinate};
  if (name == "extent") return Provided{extent};
  if (name == "_ind") return Provided{shape};
  if (const auto axis = ir::number_after('i', name); axis && *axis < max_rank) return Provided{index, *axis};
  if (program.is_named) return {};
  if (const auto k = ir::number_after('x', name)) return Provided{operand, *k};
  if (const auto k = ir::number_after('s', name)) return Provided{scalar, *k};
  return {};
}

void check_provided(const ir::Program& program, Provided provided, const lex::Token& name) {
  if (provided.sort == Provided::Sort::operand && provided.number >= max_operands)
    fail(ErrorCode::limit, "{} is past the limit of {} operands, x0 to x{}", name.text, max_operands,
         max_operands - 1);
  if (provided.sort == Provided::Sort::scalar && provided.number >= std::ssize(program.scalars))
    name.reject(fmt::format("{} has no type: the kernel declares {} scalar type(s)", name.text,
                            program.scalars.size()));
}

}  // namespace scalarjit::syntax
