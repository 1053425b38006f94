#pragma once

#include <dlpack/dlpack.h>

#include <optional>

#include "labels.hpp"
#include "scalarjit/tensor_view.hpp"

static_assert(DLPACK_MAJOR_VERSION == 1 && DLPACK_MINOR_VERSION >= 3, "the module needs DLPack 1.3 or later");

namespace scalarjit::dlpack {

/// None if scalarjit has no such type.
std::optional<DType> find_dtype(DLDataType type);
DLDataType type_of(DType dtype);

/// Throws if scalarjit has no such type or device.
TensorView view_of(const DLTensor& tensor, python::Argument array);

}  // namespace scalarjit::dlpack
