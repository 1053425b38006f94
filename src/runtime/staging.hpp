#pragma once

#include <memory>
#include <vector>

#include "runtime/arguments.hpp"
#include "scalarjit/tensor_view.hpp"

namespace scalarjit {

/// A temporary tensor of one call, in scratch memory.
struct ScratchTensor {
  /// With the layout's strides.
  ScratchTensor(Device device, const Layout& layout, Stream stream);

  TensorView view;
  std::shared_ptr<void> memory;
};

/// A direct call's operands, with copies in place of the inputs that it would overwrite.
struct StagedInputs {
  std::vector<TensorView> views;
  std::vector<ScratchTensor> buffers;
};

StagedInputs stage_inputs(const std::shared_ptr<const Expression>& expression, OperandSet endangered,
                          Span<TensorView> operands, Stream stream);

}  // namespace scalarjit
