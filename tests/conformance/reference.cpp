#include "conformance/reference.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "core/dtype.hpp"

namespace scalarjit::test {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "a Value must hold every 64-bit integer");

template <class T>
T bytes_as(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
void set_bytes(std::byte* bytes, T value) {
  std::memcpy(bytes, &value, sizeof value);
}

/// A narrow format as the list of its values, in which rounding is a search.
class NarrowTable {
 public:
  NarrowTable(int exponent_bits, int mantissa_bits, bool has_infinity)
      : sign_(1U << (exponent_bits + mantissa_bits)), has_infinity_(has_infinity) {
    const unsigned last = has_infinity ? sign_ - (1U << mantissa_bits) : sign_ - 2;
    const int bias = (1 << (exponent_bits - 1)) - 1;
    for (unsigned code = 0; code <= last; ++code) {
      const auto exponent = static_cast<int>(code >> mantissa_bits);
      const unsigned mantissa = code % (1U << mantissa_bits) + (exponent == 0 ? 0 : 1U << mantissa_bits);
      values_.push_back(std::ldexp(mantissa, std::max(exponent, 1) - bias - mantissa_bits));
    }
  }

  [[nodiscard]] double decode(unsigned bits) const {
    const unsigned code = bits % sign_;
    if (code >= values_.size()) return NAN;
    const double magnitude = has_infinity_ && code + 1 == values_.size() ? INFINITY : values_[code];
    return bits >= sign_ ? -magnitude : magnitude;
  }

  [[nodiscard]] unsigned encode(long double value) const {
    if (std::isnan(value)) return sign_ - 1;
    const long double magnitude = std::min<long double>(std::fabs(value), values_.back());
    auto code = static_cast<unsigned>(std::ranges::lower_bound(values_, magnitude) - values_.begin());
    if (code > 0) {
      const double middle = (values_[code - 1] + values_[code]) / 2;
      if (magnitude < middle || (magnitude == middle && code % 2 == 1)) --code;
    }
    return code + (std::signbit(value) ? sign_ : 0);
  }

 private:
  unsigned sign_;
  bool has_infinity_;  // If so, the last value stands for it.
  std::vector<double> values_;
};

const NarrowTable& table_of(DType dtype) {
  static const NarrowTable f16(5, 10, true);
  static const NarrowTable bf16(8, 7, true);
  static const NarrowTable e4m3(4, 3, false);
  static const NarrowTable e5m2(5, 2, true);
  if (size_of(dtype) == 2) return dtype == DType::f16 ? f16 : bf16;
  return dtype == DType::f8e4m3 ? e4m3 : e5m2;
}

/// The low bytes of this are the integer. A float saturates in the type that PyTorch's cast goes through.
std::uint64_t integer_bits(DType to, const Value& value) {
  long double real = std::trunc(value.real);
  if (value.from > DType::u64) {
    const int bits = to == DType::u8 || size_of(to) == 8 ? 64 : 32;
    const bool is_signed = is_signed_integer(to) || to == DType::u8;
    const bool from_double = value.from == DType::f64 || value.from == DType::c128;
    if (std::isnan(real)) return bits == 64 || from_double ? std::uint64_t{1} << (bits - 1) : 0;
    const long double end = std::ldexp(1.0L, is_signed ? bits - 1 : bits);
    real = std::clamp(real, is_signed ? -end : 0, end - 1);
  }
  return real < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(real))
                  : static_cast<std::uint64_t>(real);
}

}  // namespace

Value read_element(DType dtype, const std::byte* element) {
  const int size = size_of(dtype);
  if (dtype == DType::c64) return {bytes_as<float>(element), bytes_as<float>(element + 4), dtype};
  if (dtype == DType::c128) return {bytes_as<double>(element), bytes_as<double>(element + 8), dtype};
  if (dtype == DType::f32) return {bytes_as<float>(element), 0, dtype};
  if (dtype == DType::f64) return {bytes_as<double>(element), 0, dtype};

  std::uint64_t bits = 0;
  std::memcpy(&bits, element, size);
  if (is_narrow_float(dtype)) return {table_of(dtype).decode(static_cast<unsigned>(bits)), 0, dtype};
  if (dtype == DType::boolean) return {bits == 0 ? 0.0L : 1.0L, 0, dtype};
  const bool is_negative = is_signed_integer(dtype) && bits >> (8 * size - 1) != 0;
  return {static_cast<long double>(bits) - (is_negative ? std::ldexp(1.0L, 8 * size) : 0), 0, dtype};
}

void write_element(DType dtype, std::byte* element, const Value& value) {
  if (dtype == DType::boolean) return set_bytes(element, value.real != 0 || value.imaginary != 0);
  if (dtype == DType::c64) set_bytes(element + 4, static_cast<float>(value.imaginary));
  if (dtype == DType::c128) set_bytes(element + 8, static_cast<double>(value.imaginary));
  if (dtype == DType::f32 || dtype == DType::c64) return set_bytes(element, static_cast<float>(value.real));
  if (dtype == DType::f64 || dtype == DType::c128) return set_bytes(element, static_cast<double>(value.real));
  const std::uint64_t bits =
      is_narrow_float(dtype) ? table_of(dtype).encode(value.real) : integer_bits(dtype, value);
  std::memcpy(element, &bits, size_of(dtype));
}

void round_once(DType dtype, std::byte* element, long double value) {
  const unsigned bits = table_of(dtype).encode(value);
  std::memcpy(element, &bits, size_of(dtype));
}

bool same_value(DType dtype, const std::byte* a, const std::byte* b) {
  if (std::memcmp(a, b, size_of(dtype)) == 0) return true;
  if (dtype <= DType::u64) return false;
  const auto same = [](long double x, long double y) {
    return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
  };
  const Value x = read_element(dtype, a);
  const Value y = read_element(dtype, b);
  return same(x.real, y.real) && same(x.imaginary, y.imaginary);
}

}  // namespace scalarjit::test
