#include "lex/literals.hpp"

#include <charconv>
#include <cmath>
#include <string>
#include <utility>

#include "core/text.hpp"

namespace scalarjit::lex {
namespace {

struct Numeral {
  std::string digits;  ///< In lower case, without its prefix and separators, but with its suffix.
  int base = 10;
  bool is_floating = false;
};

Numeral numeral_of(const Token& token) {
  Numeral numeral{lower_case(token.text)};
  std::string& digits = numeral.digits;
  std::erase(digits, '\'');
  if (digits.starts_with("0x") || digits.starts_with("0b")) {
    numeral.base = digits[1] == 'x' ? 16 : 2;
    digits.erase(0, 2);
  }
  numeral.is_floating = digits.find_first_of(numeral.base == 16 ? ".p" : ".e") < digits.find('_');
  if (numeral.base == 10 && !numeral.is_floating && digits.starts_with('0')) numeral.base = 8;
  return numeral;
}

std::errc read_integer(const Numeral& numeral, std::uint64_t& value) {
  const std::string& digits = numeral.digits;
  return std::from_chars(digits.data(), digits.data() + digits.size(), value, numeral.base).ec;
}

template <class Real>
bool overflows(const Numeral& numeral) {
  const auto format = numeral.base == 16 ? std::chars_format::hex : std::chars_format::general;
  const char* first = numeral.digits.data();
  const char* last = first + numeral.digits.size();
  Real value = 0;
  if (std::from_chars(first, last, value, format).ec != std::errc::result_out_of_range) return false;
  // The other way out of range is towards zero, which is harmless.
  long double wide = 0;
  if (std::from_chars(first, last, wide, format).ec == std::errc{}) return wide > 1;
  return numeral.digits.find('-') == std::string::npos;
}

}  // namespace

std::optional<std::uint64_t> integer_value(const Token& token) {
  if (!token.is_number()) return {};
  const Numeral numeral = numeral_of(token);
  std::uint64_t value = 0;
  if (numeral.is_floating || read_integer(numeral, value) != std::errc{}) return {};
  return value;
}

std::optional<DType> type_of_number(const Token& token) {
  if (!token.is_number()) return {};
  const Numeral numeral = numeral_of(token);
  const char* first = numeral.digits.data();
  const char* last = first + numeral.digits.size();
  if (numeral.is_floating) {
    double value = 0;
    const auto format = numeral.base == 16 ? std::chars_format::hex : std::chars_format::general;
    const std::string_view suffix(std::from_chars(first, last, value, format).ptr, last);
    return suffix.empty()  ? std::optional(DType::f64)
           : suffix == "f" ? std::optional(DType::f32)
                           : std::nullopt;
  }
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(first, last, value, numeral.base);
  const Token suffix{.text = {end, last}};
  if (error != std::errc{} || !suffix.is_any({"", "u", "l", "ll", "ul", "lu", "ull", "llu"})) return {};
  // It takes the first type that holds it. A decimal is unsigned only if it says so.
  const bool is_unsigned = suffix.text.find('u') != std::string_view::npos;
  if (suffix.text.find('l') == std::string_view::npos) {
    if (!is_unsigned && std::in_range<std::int32_t>(value)) return DType::i32;
    if ((is_unsigned || numeral.base != 10) && std::in_range<std::uint32_t>(value)) return DType::u32;
  }
  return !is_unsigned && std::in_range<std::int64_t>(value) ? DType::i64 : DType::u64;
}

void check_range(const Token& token) {
  if (!token.is_number() || token.text.find('_') != std::string_view::npos) return;
  const Numeral numeral = numeral_of(token);
  std::uint64_t value = 0;
  if (!numeral.is_floating && read_integer(numeral, value) == std::errc::result_out_of_range) {
    token.reject("this integer needs more than 64 bits; write it as a floating-point number, as in 1e20");
  }
  if (numeral.is_floating &&
      (numeral.digits.ends_with('f') ? overflows<float>(numeral) : overflows<double>(numeral))) {
    token.reject("this number is too large for its type; for infinity, write INFINITY");
  }
}

}  // namespace scalarjit::lex
