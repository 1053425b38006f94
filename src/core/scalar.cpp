#include "core/scalar.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "core/dtype.hpp"
#include "core/fail.hpp"

namespace scalarjit {
namespace {

template <class To>
bool holds_exactly(double value) {
  const double end = std::ldexp(1.0, std::numeric_limits<To>::digits);
  return value == std::trunc(value) && value < end && value >= (std::is_signed_v<To> ? -end : 0.0);
}

template <class To>
bool holds_exactly(std::integral auto value) {
  return std::in_range<To>(value);
}

/// A float from which a narrow type rounds as it would from the value itself: the value is cut short, and the
/// last bit tells whether anything was lost.
float round_to_odd(long double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(value)) return nearest;
  const float cut = std::abs(nearest) > std::abs(value) ? std::nextafter(nearest, 0.0F) : nearest;
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(cut) | 1U);
}

/// Converts the alternatives of Scalar::Value to To.
template <class To>
struct ScalarCast {
  std::string_view name;
  DType dtype;

  template <class From>
  To operator()(From value) const {
    if constexpr (std::is_integral_v<To> && !std::is_same_v<To, bool>) {
      if (!holds_exactly<To>(value) ||
          (dtype == DType::i4x2 &&
           (std::cmp_less(static_cast<To>(value), -8) || std::cmp_greater(static_cast<To>(value), 7)))) {
        fail(ErrorCode::type, "scalar {} is {}, which {} cannot hold", name, value, name_of(dtype));
      }
    }
    if constexpr (std::is_same_v<To, float>) {
      return dtype == DType::f32 ? static_cast<float>(value) : round_to_odd(value);
    } else if constexpr (std::is_arithmetic_v<To>) {
      return static_cast<To>(value);
    } else {
      return To(static_cast<typename To::value_type>(value));
    }
  }

  To operator()(std::complex<double> value) const {
    if constexpr (std::is_arithmetic_v<To>) {
      if (value.imag() != 0) {
        fail(ErrorCode::type, "scalar {} has an imaginary part, which {} cannot hold", name, name_of(dtype));
      }
      return (*this)(value.real());
    } else {
      return To(value);
    }
  }
};

}  // namespace

DType carrier_of(DType dtype) {
  if (dtype == DType::i4x2) return DType::i8;
  return is_narrow_float(dtype) || is_pair(dtype) ? DType::f32 : dtype;
}

void store_scalar(const Scalar& scalar, std::string_view name, DType dtype, std::byte* destination) {
  const auto store = [&]<class To>(To value) {
    value = std::visit(ScalarCast<To>{name, dtype}, scalar.value());
    std::memcpy(destination, &value, sizeof value);
  };
  switch (carrier_of(dtype)) {
    case DType::boolean: return store(bool{});
    case DType::i8: return store(std::int8_t{});
    case DType::i16: return store(std::int16_t{});
    case DType::i32: return store(std::int32_t{});
    case DType::i64: return store(std::int64_t{});
    case DType::u8: return store(std::uint8_t{});
    case DType::u16: return store(std::uint16_t{});
    case DType::u32: return store(std::uint32_t{});
    case DType::u64: return store(std::uint64_t{});
    case DType::f64: return store(double{});
    case DType::c64: return store(std::complex<float>{});
    case DType::c128: return store(std::complex<double>{});
    default: return store(float{});
  }
}

}  // namespace scalarjit
