#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ir/program.hpp"
#include "syntax/globals.hpp"

namespace scalarjit::syntax {

/// Something of the call's that the expression can name.
struct Provided {
  enum class Sort : std::uint8_t {
    operand,
    scalar,
    index,
    coordinate,  ///< The function `index`.
    extent,      ///< The function that gives the call's extents.
    shape,       ///< CuPy's `_ind`, for `_ind.size()`.
  };

  Sort sort = Sort::operand;
  int number = 0;
};

/// What a name stands for where no local hides it. The names that the caller gives hide the preamble's, and
/// those hide ours. The number may be past the program's last operand or scalar.
std::optional<Provided> find_provided(const ir::Program& program, const Globals& globals,
                                      std::string_view name);

/// Throws if the token names an operand past the limit, or a scalar that has no type.
void check_provided(const ir::Program& program, Provided provided, const lex::Token& name);

}  // namespace scalarjit::syntax
