#include "runtime/staging.hpp"

#include "runtime/compact.hpp"
#include "runtime/copy_kernel.hpp"
#include "runtime/staging_notes.hpp"

namespace scalarjit {

StagedInputs stage_inputs(const std::shared_ptr<const Expression>& scanned, OperandSet endangered,
                          Span<TensorView> operands, Stream stream) {
  const auto expression = with_operand_count(scanned, operands.size());
  warn_of_staging(*expression, endangered, operands);
  StagedInputs staged{{operands.begin(), operands.end()}, {}};
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    if (!endangered[operand]) continue;
    TensorView& view = staged.views[operand];
    const Staging staging =
        !is_ordinary(expression->kinds[operand]) ? stage_span(view.shape) : stage_elements(view.shape);
    const DeviceTensor& buffer = staged.buffers.emplace_back(
        DeviceTensor::empty(view.device, {view.dtype, staging.destination}, stream));
    copy_kernel()({buffer, {view.data, view.dtype, staging.source, view.device}}, {}, stream);
    view = {buffer.data(), view.dtype, staging.staged, view.device};
  }
  return staged;
}

}  // namespace scalarjit
