#pragma once

#include <cstddef>
#include <string_view>

#include "scalarjit/dtype.hpp"
#include "scalarjit/scalar.hpp"

namespace scalarjit {

/// The type that a scalar travels in. A narrow float goes as f32, and the kernel rounds it.
DType carrier_of(DType dtype);

/// Writes the scalar as carrier_of(dtype), or throws if the type cannot hold it.
void store_scalar(const Scalar& scalar, std::string_view name, DType dtype, std::byte* destination);

}  // namespace scalarjit
