#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/scanner/program.hpp"

// Where the text keeps a pointer: in a variable, or in an item or a member of one.

namespace scalarjit::scanner {

/// One step from a value to a part of it.
struct Part {
  std::string_view member{};            ///< Empty for an item of an array, or for what a pointer points at.
  std::optional<std::uint64_t> item{};  ///< Which item, if the text shows it.

  auto operator<=>(const Part&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// The steps from a value to a pointer that it holds, with the first step last. A pointer itself has none.
using Path = std::vector<Part>;

/// The subscript that opens at `open`, if it is a literal.
std::optional<std::uint64_t> literal_subscript(const Tokens& tokens, int open);

/// The variable that the value is assigned to or initialises, if there is one. The steps from that variable
/// to the value are added to `path`.
const Declaration* holder_of(const Program& program, Phrase value, Path& path);

/// The code that takes the part out of `whole`, if the tokens around it may do so.
std::optional<Phrase> taking_of(const Program& program, Phrase whole, const Part& part);

}  // namespace scalarjit::scanner
