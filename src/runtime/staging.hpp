#pragma once

#include <memory>
#include <vector>

#include "runtime/arguments.hpp"
#include "scalarjit/device_tensor.hpp"

namespace scalarjit {

/// A direct call's operands, with copies in place of the inputs that it would overwrite.
struct StagedInputs {
  std::vector<TensorView> views;
  std::vector<DeviceTensor> buffers;
};

StagedInputs stage_inputs(const std::shared_ptr<const Expression>& scanned, OperandSet endangered,
                          Span<TensorView> operands, Stream stream);

}  // namespace scalarjit
