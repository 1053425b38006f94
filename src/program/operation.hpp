#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "scalarjit/fusion.hpp"

// A Fusion as its user wrote it. Each set of dynamic extents makes another graph of this.

namespace scalarjit::program {

/// One result of one node.
struct Result {
  int node = 0;
  int number = 0;
};

/// A call of a member of Fusion or of Value.
struct Operation {
  /// In brackets are its `numbers`.
  enum class Sort : std::uint8_t {
    input,
    call,
    concat,  ///< (axis)
    store,
    external,
    output,
    update,
    slice,       ///< (axis, start, stop, step)
    index,       ///< (axis, position)
    flip,        ///< (axis)
    permute,     ///< (order...)
    broadcast,   ///< (extents...)
    repeat,      ///< (axis, count)
    reshape,     ///< (extents...)
    as_strided,  ///< It has a layout, whose type means nothing.
    pad,         ///< (before..., after...), with the fill as its scalar.
  };

  Sort sort = Sort::input;
  std::vector<Result> inputs{};
  Extents numbers{};
  std::vector<DynamicLayout> layouts{};
  NodeOptions options{};
  std::optional<ScalarKernel> kernel{};
  External step{};
};

inline constexpr std::string_view sort_names[] = {  // NOLINT(*-c-arrays)
    "input", "call", "concat",  "store",     "external", "output",  "update",     "slice",
    "index", "flip", "permute", "broadcast", "repeat",   "reshape", "as_strided", "pad"};

struct Description {
  std::vector<std::int64_t> examples{};  ///< Of the dynamic extents.
  int scalars = 0;
  std::vector<Operation> nodes{};

  /// As in "node 3 (softmax)".
  [[nodiscard]] std::string name_of(int node) const {
    const Operation& own = nodes[node];
    const std::string_view name =
        own.options.name.empty() ? sort_names[static_cast<int>(own.sort)] : own.options.name;
    return "node " + std::to_string(node) + " (" + std::string(name) + ")";
  }
};

}  // namespace scalarjit::program
