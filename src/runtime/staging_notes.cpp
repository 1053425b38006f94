#include "runtime/staging_notes.hpp"

#include "core/log.hpp"
#include "runtime/compact.hpp"
#include "runtime/quoted_text.hpp"

namespace scalarjit {
namespace {

std::string staged_part(OperandKind kind, DType dtype, const StridedShape& shape) {
  const Staging staging = !is_ordinary(kind) ? stage_span(shape) : stage_elements(shape);
  const std::int64_t bytes = staging.destination.count() * size_of(dtype);
  return !is_ordinary(kind) ? fmt::format("all {} bytes that it spans", bytes)
                            : fmt::format("its {} bytes", bytes);
}

std::string staged_part(const Call& call, std::size_t operand) {
  return staged_part(call.expression->kinds[operand], call.operands[operand].dtype,
                     call.operands[operand].shape);
}

}  // namespace

void note_declared_staging(const Call& call, Span<Overlap> declared, std::vector<std::string>& notes) {
  for (const auto [output, input] : declared) {
    notes.push_back(fmt::format(
        "{} is staged in a run in which it overlaps {}: {} are first copied to the workspace.",
        call.expression->name_of(input), call.expression->name_of(output), staged_part(call, input)));
  }
}

void note_raw_staging(const Call& call, std::vector<std::string>& notes) {
  for (std::size_t operand = 0; operand < call.expression->kinds.size(); ++operand) {
    const OperandKind kind = call.expression->kinds[operand];
    if (is_ordinary(kind) || is_written(kind)) continue;
    notes.push_back(
        fmt::format("{} is staged in a call in which it overlaps an output: {} are first copied aside.",
                    call.expression->name_of(operand), staged_part(call, operand)));
  }
}

void warn_of_staging(const Expression& expression, OperandSet staged, Span<TensorView> operands) {
  for (std::size_t operand = 0; operand < expression.kinds.size(); ++operand) {
    if (!staged[operand]) continue;
    const TensorView& view = operands[operand];
    const OperandKind kind = expression.kinds[operand];
    warn_once(fmt::format("staging {} of {}", expression.name_of(operand), expression.text),
              fmt::format("{} of {} overlaps an output, so it is staged: {} are first copied aside. To avoid "
                          "that, pass views that do not overlap{}",
                          expression.name_of(operand), quoted_text(expression.text),
                          staged_part(kind, view.dtype, view.shape),
                          !is_ordinary(kind) ? ", or read and write through one operand" : ""));
  }
}

}  // namespace scalarjit
