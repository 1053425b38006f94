#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <variant>

namespace scalarjit {

/// The value of one of s0, s1, ... for one launch. It is converted to the type that the kernel declares.
/// A value that an integer type cannot hold exactly, or an imaginary part for a real type, is an error.
class Scalar {
 public:
  using Value = std::variant<std::int64_t, std::uint64_t, double, std::complex<double>>;

  template <std::signed_integral T>
  constexpr Scalar(T value) : value_(static_cast<std::int64_t>(value)) {}
  template <std::unsigned_integral T>
  constexpr Scalar(T value) : value_(static_cast<std::uint64_t>(value)) {}
  template <std::floating_point T>
  constexpr Scalar(T value) : value_(static_cast<double>(value)) {}
  template <std::floating_point T>
  constexpr Scalar(std::complex<T> value) : value_(std::complex<double>(value)) {}

  [[nodiscard]] constexpr const Value& value() const { return value_; }

 private:
  Value value_;
};

}  // namespace scalarjit
