#pragma once

#include <cmath>

// The formats of the OCP Microscaling specification, version 1.0, by search and in double.

namespace scalarjit::test {

/// A sign, two bits of exponent with a bias of 1, and one of mantissa.
inline double e2m1_value(unsigned code) {
  const int exponent = static_cast<int>(code / 2 % 4);
  const double fraction = code % 2 / 2.0;
  const double magnitude = exponent == 0 ? fraction : std::ldexp(1 + fraction, exponent - 1);
  return code < 8 ? magnitude : -magnitude;
}

/// The nearest code, the even one in a tie, and the largest for what is beyond it.
inline unsigned e2m1_code(double value) {
  unsigned code = 0;
  for (; code < 7; ++code) {
    const double middle = (e2m1_value(code) + e2m1_value(code + 1)) / 2;
    if (std::fabs(value) < middle || (std::fabs(value) == middle && code % 2 == 0)) break;
  }
  return code + (std::signbit(value) ? 8 : 0);
}

inline double e8m0_value(unsigned code) { return std::ldexp(1.0, static_cast<int>(code) - 127); }

}  // namespace scalarjit::test
