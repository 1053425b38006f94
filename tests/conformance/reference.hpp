#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "scalarjit/dtype.hpp"

namespace scalarjit::test {

/// Any element's value, exactly. Nothing here shares code or method with the kernels.
struct Value {
  long double real = 0;
  long double imaginary = 0;
  DType from = DType::i64;
};

Value read_element(DType dtype, const std::byte* element);

/// Writes what convert<T> must give.
void write_element(DType dtype, std::byte* element, const Value& value);

/// Writes what an assignment to a narrow float must give.
void round_once(DType dtype, std::byte* element, long double value);

/// Whether two elements have the same bits, or are NaN in the same parts.
bool same_value(DType dtype, const std::byte* a, const std::byte* b);

}  // namespace scalarjit::test
