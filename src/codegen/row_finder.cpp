#include "codegen/row_finder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

namespace scalarjit {

RowFinder row_finder(const Expression& expression, std::size_t lookup, std::string_view stages,
                     const OfferedNames& names) {
  const Lookup& own = expression.lookups[lookup];
  std::vector<std::string_view> parameters;
  std::vector<std::string_view> arguments;
  const auto pass = [&](const std::string& name) {
    parameters.push_back(names.at(name).parameter);
    arguments.push_back(names.at(name).argument);
  };
  const auto pass_each = [&](char letter, std::uint32_t numbers) {
    for (int k = 0; k < 32; ++k) {
      if ((numbers >> k & 1U) != 0) pass(fmt::format("{}{}", letter, k));
    }
  };
  pass_each('x', own.inputs.operands);
  pass_each('s', own.inputs.scalars);
  pass_each('i', own.inputs.coordinates);
  if (own.inputs.uses_flat_index) pass("i");
  if (expression.uses_extents) pass("extent");
  std::string place = fmt::format("detail::{}_of({})", own.is_position ? "position" : "place", own.arguments);
  if (!stages.empty()) place = fmt::format("detail::traced({},\n                        {})", place, stages);
  return {fmt::format("namespace sj {{\nSJ_INLINE auto sj_place{}({}) {{\n  return {};\n}}\n}}\n\n", lookup,
                      fmt::join(parameters, ", "), place),
          fmt::format("sj_place{}({})", lookup, fmt::join(arguments, ", "))};
}

}  // namespace scalarjit
