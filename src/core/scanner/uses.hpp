#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/scanner/program.hpp"

namespace scalarjit::scanner {

/// What the code around an lvalue does with it.
struct Use {
  enum class Kind : std::uint8_t {
    read,       ///< It clearly takes only the value.
    write,      ///< `=`
    update,     ///< `+=`, `++` and the like.
    address,    ///< `&`
    reference,  ///< It may be bound to a mutable reference.
    unknown,
  };

  Kind kind = Kind::unknown;
  /// The lvalue, with the brackets, members and `?:` that leave it one.
  Phrase phrase;
  bool is_member = false;
  /// The references, mutable or not, that may come to stand for it.
  std::vector<const Declaration*> aliases{};
};

Use use_of(const Program& program, Phrase lvalue);

/// The use of the element, for the mention at `at` of an ordinary operand.
Use use_of_element(const Program& program, int at);

/// The whole `?:`, if the phrase is one of its branches.
std::optional<Phrase> conditional_around(const Program& program, Phrase phrase);

}  // namespace scalarjit::scanner
