#pragma once

#include <cstddef>

#include "scalarjit/dtype.hpp"
#include "scalarjit/scalar.hpp"

namespace scalarjit {

/// The type that a scalar travels in. A narrow float goes as f32, and the kernel rounds it.
DType carrier_of(DType dtype);

/// Writes scalar s<index> as carrier_of(dtype), or throws if the type cannot hold it.
void store_scalar(const Scalar& scalar, int index, DType dtype, std::byte* destination);

}  // namespace scalarjit
