#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "core/fail.hpp"

// What errors call the arrays and the numbers of a call. A label is made only when there is an error.

namespace scalarjit::python {

struct Label {
  std::string name;
  std::optional<int> operand{};  ///< For the error's field.
};

/// By position in the list that Python gave.
using Labels = std::function<Label(std::size_t)>;

/// x0, x1, ...
inline Label numbered_operand(std::size_t index) {
  return {fmt::format("x{}", index), static_cast<int>(index)};
}

/// One of the arrays or numbers.
struct Argument {
  const Labels& labels;
  std::size_t index;

  /// Throws an error whose message goes on from the argument's name.
  template <class... Args>
  [[noreturn]] void refuse(ErrorCode code, fmt::format_string<const Args&...> predicate,
                           const Args&... values) const {
    const Label label = labels(index);
    throw Error(code, label.name + " " + fmt::vformat(predicate, fmt::make_format_args(values...)),
                {label.operand});
  }
};

}  // namespace scalarjit::python
