#include "core/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <locale>

#include "scalarjit/device.hpp"
#include "scalarjit/options.hpp"
#include "scalarjit/strided_shape.hpp"

namespace scalarjit {

std::string tuple_text(Span<std::int64_t> values) { return fmt::format("({})", fmt::join(values, ", ")); }

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = std::tolower(letter, std::locale::classic());
  return lower;
}

std::string to_string(const StridedShape& shape) {
  std::string text = tuple_text(shape.extents()) + " with strides " + tuple_text(shape.strides());
  if (shape.offset() != 0) text += fmt::format(" at offset {}", shape.offset());
  return text;
}

std::string to_string(Device device) {
  if (device.is_gpu()) return fmt::format("cuda:{}", device.index);
  return device.kind == Device::Kind::host ? "host" : "simulator";
}

std::string_view name_of(OperandKind kind) {
  constexpr std::array names = {"automatic", "in",      "out",     "inout",
                                "raw",       "raw_out", "indexed", "indexed_out"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(OutOfRange response) { return response == OutOfRange::report ? "report" : "stop"; }

std::string_view name_of(Schedule schedule) {
  constexpr std::array names = {"none", "memcpy", "direct", "tiled", "reduction", "scan", "loops"};
  static_assert(names.size() == static_cast<std::size_t>(Schedule::loops) + 1);
  return names.at(static_cast<std::size_t>(schedule));
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

}  // namespace scalarjit
