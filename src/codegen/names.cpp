#include "codegen/names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace scalarjit {
namespace {

/// Past this many types, a name only gets harder to read.
constexpr std::size_t max_named_types = 6;

std::string box_text(const Sizes& box) { return fmt::format("{}", fmt::join(box.rbegin(), box.rend(), "x")); }

}  // namespace

std::string kernel_name(const KernelSpec& spec) {
  std::string name = fmt::format("sj_{}", name_of(spec.structure.schedule));
  if (spec.expression->is_copy) name += "_copy";
  for (std::size_t k = 0; k < std::min(spec.dtypes.size(), max_named_types); ++k) {
    name += fmt::format("_{}", name_of(spec.dtypes[k]));
  }
  return name;
}

std::string describe(const Route& route, int element_size) {
  const Access& access = route.access;
  std::string text = !route.rows                            ? ""
                     : route.rows->alignment >= chunk_bytes ? "staged, "
                                                            : "staged with skew, ";
  if (access.shifted) {
    text += fmt::format("shifted window of {} words", access.words());
  } else if (access.word > element_size) {
    text += fmt::format("aligned {}-byte vectors", access.word);
  } else {
    text += "element by element";
  }
  bool is_broadcast = false;
  for (std::size_t axis = 0; axis < access.run.size(); ++axis)
    is_broadcast |= access.run[axis] > 1 && access.steps[axis] == 0;
  if (is_broadcast) text += ", broadcast";
  if (std::ranges::min(access.steps) < 0) text += ", reversed";
  if (access.crossing) text += ", gathered across row ends";
  if (route.prefetches) text += ", prefetched beside gaps";
  return text;
}

std::string describe(const Mapping& mapping) {
  const Structure& structure = mapping.structure;
  if (structure.schedule == Schedule::direct) {
    return fmt::format("direct, cell {}{}", box_text(structure.cell), structure.wraps ? " across rows" : "");
  }
  const auto staged =
      std::ranges::count_if(structure.routes, [](const Route& route) { return route.rows.has_value(); });
  const int lane_axis = structure.lane_order.empty() ? 0 : structure.lane_order[0];
  return fmt::format("tiled {}, cell {}, {} staged, lanes along axis {}", box_text(mapping.tile),
                     box_text(structure.cell), staged, std::ssize(mapping.tile) - 1 - lane_axis);
}

}  // namespace scalarjit
