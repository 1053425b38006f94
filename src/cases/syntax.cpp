#include "cases/syntax.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "plan/groups.hpp"

namespace scalarjit {
namespace {

std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Takes a number off the front of `text`, if one is there and Number can hold it.
template <class Number>
std::optional<Number> take_number(std::string_view& text) {
  const bool has_plus = text.starts_with('+') && !text.starts_with("+-");
  Number value{};
  const auto [end, error] =
      std::from_chars(text.data() + (has_plus ? 1 : 0), text.data() + text.size(), value);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return value;
}

template <class Number>
std::optional<Number> only_number(std::string_view text) {
  const std::optional<Number> value = take_number<Number>(text);
  return text.empty() ? value : std::nullopt;
}

/// Cuts `text` at the first `mark`, and gives what followed it.
std::optional<std::string_view> take_suffix(std::string_view& text, char mark) {
  const std::size_t position = text.find(mark);
  if (position == std::string_view::npos) return std::nullopt;
  const std::string_view suffix = text.substr(position + 1);
  text = without_blanks(text.substr(0, position));
  return without_blanks(suffix);
}

template <class Enum>
Enum parse_name(std::string_view text, std::string_view what, Enum last) {
  std::string known;
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    const std::string_view name = name_of(static_cast<Enum>(value));
    if (lower_case(without_blanks(text)) == name) return static_cast<Enum>(value);
    known.append(" ").append(name);
  }
  fail(ErrorCode::invalid_argument, "unknown {0} '{1}'; the {0}s are{2}", what, text, known);
}

}  // namespace

std::vector<std::int64_t> parse_integers(std::string_view text) {
  std::string_view rest = without_blanks(text);
  if ((rest.starts_with('(') && rest.ends_with(')')) || (rest.starts_with('[') && rest.ends_with(']'))) {
    rest = without_blanks(rest.substr(1, rest.size() - 2));
  }
  std::vector<std::int64_t> values;
  while (!rest.empty()) {
    const std::optional<std::int64_t> value = take_number<std::int64_t>(rest);
    const std::size_t unseparated = rest.size();
    rest = without_blanks(rest);
    for (const std::string_view separator : {",", "x", "X", "\u00d7"}) {
      if (!rest.starts_with(separator) || (rest == separator && separator != ",")) continue;
      rest = without_blanks(rest.substr(separator.size()));
      break;
    }
    if (!value || (!rest.empty() && rest.size() == unseparated)) {
      fail(ErrorCode::invalid_argument, "'{}' is not a list of 64-bit integers, such as 4,8 or 4x8 or (4, 8)",
           text);
    }
    values.push_back(*value);
  }
  return values;
}

StridedShape placed_shape(Span<std::int64_t> extents, const std::optional<std::vector<std::int64_t>>& strides,
                          std::optional<std::int64_t> offset) {
  const StridedShape unplaced = strides ? StridedShape(extents, *strides) : StridedShape::row_major(extents);
  const StridedShape shape(extents, unplaced.strides(), offset.value_or(-unplaced.lowest()));
  if (shape.lowest() < 0) {
    fail(ErrorCode::shape, "{} reaches before its buffer's start; the offset must be at least {}",
         to_string(shape), -unplaced.lowest());
  }
  return shape;
}

Layout parse_operand(std::string_view text, Span<std::int64_t> shape) {
  std::string_view rest = without_blanks(text);
  std::optional<std::int64_t> offset;
  if (const auto suffix = take_suffix(rest, '@')) {
    offset = only_number<std::int64_t>(*suffix);
    if (!offset) fail(ErrorCode::invalid_argument, "the offset '{}' is not a 64-bit integer", *suffix);
  }
  std::optional<std::vector<std::int64_t>> strides;
  if (const auto suffix = take_suffix(rest, ':')) strides = parse_integers(*suffix);
  std::vector<std::int64_t> extents(shape.begin(), shape.end());
  if (const auto suffix = take_suffix(rest, '[')) extents = parse_integers("[" + std::string(*suffix));
  return {parse_dtype(rest), placed_shape(extents, strides, offset)};
}

Scalar parse_scalar(std::string_view text) {
  const std::string word = lower_case(without_blanks(text));
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  if (const auto value = only_number<std::int64_t>(word); value && word != "-0") return *value;
  if (const auto value = only_number<std::uint64_t>(word)) return *value;

  std::string_view rest = word;
  if (const auto first = take_number<double>(rest)) {
    const auto is_unit = [&] { return rest == "j" || rest == "i"; };
    if (rest.empty()) return *first;
    if (is_unit()) return std::complex(0.0, *first);
    const bool has_sign = rest.starts_with('+') || rest.starts_with('-');
    const auto second = take_number<double>(rest);
    if (has_sign && second && is_unit()) return std::complex(*first, *second);
  }
  fail(ErrorCode::invalid_argument, "'{}' is not a number, such as 3, -2.5e3, inf, true or 1+2j", text);
}

std::string to_string(const Scalar& scalar) {
  return std::visit(
      []<class T>(T value) {
        if constexpr (std::is_arithmetic_v<T>) {
          return fmt::format("{}", value);
        } else {
          return fmt::format("{}{:+}j", value.real(), value.imag());
        }
      },
      scalar.value());
}

std::int64_t parse_bytes(std::string_view text) {
  const std::string lower = lower_case(without_blanks(text));
  std::string_view unit = lower;
  double bytes = take_number<double>(unit).value_or(0);
  unit = without_blanks(unit);
  const std::size_t prefix = unit.empty() ? std::string_view::npos : std::string_view("kmg").find(unit[0]);
  if (prefix != std::string_view::npos) {
    bytes = std::ldexp(bytes, 10 * (static_cast<int>(prefix) + 1));
    unit.remove_prefix(unit.substr(1) == "ib" ? 2 : 1);
  }
  if (!(bytes >= 1 && bytes < 0x1p62) || !(unit.empty() || unit == "b")) {
    fail(ErrorCode::invalid_argument, "'{}' is not a size, such as 4096, 64KB or 1.5MB", text);
  }
  return static_cast<std::int64_t>(bytes);
}

std::vector<int> parse_axes(std::string_view text) {
  return lower_case(without_blanks(text)) == "all" ? std::vector{all_axes} : axes_from(parse_integers(text));
}

OperandKind parse_kind(std::string_view text) { return parse_name(text, "kind", OperandKind::indexed_out); }

Schedule parse_schedule(std::string_view text) { return parse_name(text, "schedule", last_schedule); }

OutOfRange parse_out_of_range(std::string_view text) {
  return parse_name(text, "response", OutOfRange::report);
}

}  // namespace scalarjit
