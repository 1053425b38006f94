#include "runtime/arguments.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "core/scalar.hpp"
#include "plan/common/in_place.hpp"
#include "plan/groups.hpp"

namespace scalarjit {
namespace {

struct AddressRange {
  std::uintptr_t begin;
  std::uintptr_t end;
};

const StridedShape& shape_of(const Call& call, std::size_t operand, Span<StridedShape> shapes) {
  return shapes.empty() ? call.operands[operand].shape : shapes[operand];
}

/// The shape may be at the largest extents, which cover any run.
AddressRange address_range(DType dtype, const StridedShape& shape, const void* pointer) {
  const auto base = reinterpret_cast<std::uintptr_t>(pointer);
  const std::int64_t size = size_of(dtype);
  return {base + shape.lowest() * size, base + (shape.highest() + 1) * size};
}

[[noreturn]] void refuse_overlap(const Expression& expression, Overlaps answer, std::size_t output,
                                 std::size_t other) {
  const bool is_output = is_written(expression.kinds[other]);
  const std::string remedy =
      is_output
          ? "outputs must be disjoint"
          : fmt::format(
                "pass identical or disjoint views, or in C or C++ declare overlap {{{}, {}}} when preparing",
                output, other);
  const std::string_view role = is_output ? "output" : "input";
  if (answer == Overlaps::undecided) {
    fail_for(output, ErrorCode::overlap_undecided,
             "deciding whether output {} overlaps {} {} would take too long; {}", expression.name_of(output),
             role, expression.name_of(other), remedy);
  }
  fail_for(output, ErrorCode::overlap, "output {} overlaps {} {}; {}", expression.name_of(output), role,
           expression.name_of(other), remedy);
}

Findings find_overlap(const Call& call, Span<void*> pointers, Span<std::int64_t> extents,
                      Span<OperandSet> declared, Span<StridedShape> shapes) {
  const std::vector<OperandKind>& kinds = call.expression->kinds;
  std::array<AddressRange, max_operands> ranges;
  for (std::size_t operand = 0; operand < kinds.size(); ++operand) {
    ranges[operand] =
        address_range(call.operands[operand].dtype, shape_of(call, operand, shapes), pointers[operand]);
  }

  Findings findings;
  for (std::size_t output = 0; output < kinds.size(); ++output) {
    if (!is_written(kinds[output])) continue;
    for (std::size_t other = 0; other < kinds.size(); ++other) {
      const bool is_output = is_written(kinds[other]);
      if (is_output && other <= output) continue;
      if (ranges[output].end <= ranges[other].begin || ranges[other].end <= ranges[output].begin) continue;

      const Footprint written = footprint_of(call, output, pointers[output], extents, shapes);
      const Footprint touched = footprint_of(call, other, pointers[other], extents, shapes);
      const bool is_declared = !is_output && (declared.empty() || declared[output][other]);
      if (kinds[other] == OperandKind::in && is_ordinary(kinds[output]) && is_same_view(written, touched)) {
        findings.is_idle = call.expression->is_copy && call.operands[0].dtype == call.operands[1].dtype;
        if (!call.operands[output].per_group || group_size(call.operands[output].lacked_axes, extents) == 1 ||
            call.is_split || is_read_once_a_group(call, other)) {
          continue;
        }
        if (!is_declared) {
          fail_for(output, ErrorCode::overlap,
                   "output {} has one value a group, and overlaps input {}, which was prepared with one for "
                   "each element; prepare that input with extent 1 on the reduced axes",
                   call.expression->name_of(output), call.expression->name_of(other));
        }
      }
      const Overlaps answer = overlaps(written, touched);
      if (answer == Overlaps::no) continue;
      if (!is_declared) refuse_overlap(*call.expression, answer, output, other);
      findings.endangered.set(other);
    }
  }
  return findings;
}

}  // namespace

void check_scalar_count(const Expression& expression, Span<Scalar> scalars) {
  if (scalars.size() != expression.scalars.size()) {
    fail(ErrorCode::invalid_argument, "the kernel declares {} scalar(s), but the call gives {}",
         expression.scalars.size(), scalars.size());
  }
}

void check_scalar_values(const Expression& expression, Span<Scalar> scalars) {
  std::array<std::byte, sizeof(Scalar)> unused{};
  for (std::size_t index = 0; index < scalars.size(); ++index) {
    store_scalar(scalars[index], expression.program.scalars[index].name, expression.scalars[index],
                 unused.data());
  }
}

void check_pointer(const Expression& expression, std::size_t operand, const void* pointer, DType dtype,
                   bool is_needed) {
  if (pointer == nullptr && is_needed) {
    fail_for(operand, ErrorCode::invalid_argument, "{} is a null pointer, which only an empty operand may be",
             expression.name_of(operand));
  }
  if ((reinterpret_cast<std::uintptr_t>(pointer) & (size_of(dtype) - 1)) != 0) {
    fail_for(operand, ErrorCode::alignment, "{} is at {}, which is not aligned to the {} bytes of {}",
             expression.name_of(operand), pointer, size_of(dtype), name_of(dtype));
  }
}

Footprint footprint_of(const Call& call, std::size_t operand, const void* pointer, Span<std::int64_t> extents,
                       Span<StridedShape> shapes) {
  const StridedShape& shape = shape_of(call, operand, shapes);
  const int size = size_of(call.operands[operand].dtype);
  const Call::Operand& own = call.operands[operand];
  if (own.lacked_axes != 0 && has_no_elements(extents) && is_touched(call, operand, extents)) {
    // An input takes the extents of an output that it may be the same view as. They may be more than this
    // run's, which errs towards overlap.
    const auto output = std::ranges::find_if(call.operands, [&](const Call::Operand& other) {
      return other.per_group && other.lacked_axes == own.lacked_axes;
    });
    const bool keeps_own = own.per_group || output == call.operands.end();
    extents = (keeps_own ? shape : shape_of(call, output - call.operands.begin(), shapes)).extents();
  }
  return {reinterpret_cast<std::uintptr_t>(pointer) + shape.offset() * size, size,
          !is_ordinary(call.expression->kinds[operand]) ? shape.extents() : extents, shape.strides()};
}

Findings examine(const Call& call, Span<void*> pointers, Span<Scalar> scalars, Span<std::int64_t> extents,
                 Span<OperandSet> declared, Span<StridedShape> shapes) {
  check_scalar_count(*call.expression, scalars);
  Findings findings{true, {}};
  if (!has_no_elements(extents)) {
    findings = find_overlap(call, pointers, extents, declared, shapes);
  } else if (call.reduces) {
    check_groups(call, extents);
    if (has_work(call, extents)) findings = find_overlap(call, pointers, extents, declared, shapes);
  }
  if (findings.is_idle) check_scalar_values(*call.expression, scalars);
  return findings;
}

}  // namespace scalarjit
