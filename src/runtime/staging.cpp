#include "runtime/staging.hpp"

#include "runtime/allocator.hpp"
#include "runtime/compact.hpp"
#include "runtime/copy_kernel.hpp"
#include "runtime/staging_notes.hpp"

namespace scalarjit {

ScratchTensor::ScratchTensor(Device device, const Layout& layout, Stream stream)
    : view{nullptr, layout.dtype, rebased(layout.shape), device} {
  const std::int64_t elements = view.shape.count() == 0 ? 0 : view.shape.highest() + 1;
  memory = allocate_scratch(device, elements * size_of(layout.dtype), stream);
  view.data = memory.get();
}

StagedInputs stage_inputs(const std::shared_ptr<const Expression>& expression, OperandSet endangered,
                          Span<TensorView> operands, Stream stream) {
  warn_of_staging(*expression, endangered, operands);
  StagedInputs staged{{operands.begin(), operands.end()}, {}};
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    if (!endangered[operand]) continue;
    TensorView& view = staged.views[operand];
    const Staging staging =
        !is_ordinary(expression->kinds[operand]) ? stage_span(view.shape) : stage_elements(view.shape);
    const TensorView& buffer =
        staged.buffers.emplace_back(view.device, Layout{view.dtype, staging.destination}, stream).view;
    copy_kernel()({buffer, {view.data, view.dtype, staging.source, view.device}}, {}, stream);
    view = {buffer.data, view.dtype, staging.staged, view.device};
  }
  return staged;
}

}  // namespace scalarjit
