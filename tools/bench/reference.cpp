#include "bench/reference.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "bench/wide_reference.hpp"
#include "core/dtype.hpp"

namespace scalarjit {
namespace {

DType bits_type(DType dtype) {
  constexpr std::array types = {DType::u8, DType::u16, DType::u32, DType::u64, DType::c128};
  return *std::ranges::find(types, size_of(dtype), size_of);
}

std::string address_text(std::size_t operand, const StridedShape& shape, bool raw) {
  std::string text = fmt::format("x{} + ({}LL", operand, shape.offset());
  for (int axis = 0; axis < shape.rank() && !raw; ++axis) {
    if (shape.extent(axis) > 1) text += fmt::format(" + at{} * {}LL", axis, shape.stride(axis));
  }
  return text + ")";
}

std::string statement_text(const Call& call) {
  if (!call.expression->is_copy || moves_bits(call)) return call.expression->text;
  return fmt::format("*x0 = convert<{}>(*x1)", cpp_name_of(call.operands[0].dtype));
}

}  // namespace

Tuning naive_tuning() { return {.schedule = Schedule::direct, .tile = {1}}; }

std::int64_t buffer_elements(const Layout& layout) { return layout.shape.highest() + 1; }

bool moves_bits(const Call& call) {
  return call.expression->is_copy && call.operands[0].dtype == call.operands[1].dtype;
}

Case reference_case(const Case& item) {
  if (!item.options.reduce_axes.empty()) return wide_reference_case(item);
  const Call call = call_of(item);
  const StridedShape flat = StridedShape::row_major(item.shape);
  Case reference;
  reference.name = item.name + " (reference)";
  reference.scalars = item.scalars;
  reference.options = {
      .scalars = item.options.scalars, .fast_math = item.options.fast_math, .tuning = naive_tuning()};
  reference.prepare.alignment = useful_alignment;

  // The statement becomes a function whose parameters have the names that it expects.
  const std::vector<std::size_t> owners = buffer_owners(item);
  std::vector<std::string> types;
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  const auto pass = [&](const std::string& name, std::string argument) {
    types.push_back("class Type_" + name);
    parameters.push_back(fmt::format("Type_{0} {0}", name));
    arguments.push_back(std::move(argument));
  };
  for (std::size_t k = 0; k < call.operands.size(); ++k) {
    const OperandKind kind = call.expression->kinds[k];
    const DType dtype = moves_bits(call) ? bits_type(call.operands[k].dtype) : call.operands[k].dtype;
    reference.options.kinds.push_back(is_written(kind) ? OperandKind::raw_out : OperandKind::raw);
    reference.operands.push_back({dtype, {buffer_elements(item.operands[k])}});
    pass(fmt::format("x{}", k), address_text(owners[k], call.operands[k].shape, is_raw(kind)));
  }
  for (std::size_t k = 0; k < item.scalars.size(); ++k) pass(fmt::format("s{}", k), fmt::format("s{}", k));
  pass("i", "i");
  reference.expression = fmt::format("if (i < {}LL) {{\n", flat.count());
  for (int axis = 0; axis < flat.rank(); ++axis) {
    reference.expression += fmt::format("  const int64_t at{} = uint64_t(i) / {}ULL % {}ULL;\n", axis,
                                        flat.stride(axis), std::max<std::int64_t>(flat.extent(axis), 1));
    if ((call.expression->coordinates >> axis & 1U) != 0)
      pass(fmt::format("i{}", axis), fmt::format("at{}", axis));
  }
  reference.expression += fmt::format("  reference_statement({});\n}}", fmt::join(arguments, ", "));
  reference.options.preamble = fmt::format(
      "{}\n\ntemplate <{}>\n__device__ void reference_statement({}) {{ {{\n{}\n\n; }} }}\n",
      call.expression->preamble, fmt::join(types, ", "), fmt::join(parameters, ", "), statement_text(call));

  // An axis of one element would be merged away, and leave the tuning without an axis.
  reference.shape = {std::max<std::int64_t>(flat.count(), 2)};
  reference.options.kinds.push_back(OperandKind::in);
  reference.operands.push_back({DType::u8, StridedShape().broadcast(reference.shape)});
  return reference;
}

}  // namespace scalarjit
