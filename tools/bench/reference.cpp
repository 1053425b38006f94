#include "bench/reference.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "bench/wide_reference.hpp"
#include "core/dtype.hpp"
#include "ir/builtins.hpp"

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

// An indexed operand, written out plainly. Out of range it gives a guard's element, and the kernel under test
// fails.
constexpr std::string_view table_text = R"(
template <int Rank>
struct ReferenceShape {
  int64_t sizes[Rank + 1];
  __device__ int64_t operator()(int axis) const { return sizes[axis < 0 ? axis + Rank : axis]; }
  __device__ int64_t size() const {
    int64_t count = 1;
    for (int axis = 0; axis < Rank; ++axis) count *= sizes[axis];
    return count;
  }
};

template <class T, int Rank>
struct ReferenceTable {
  T* buffer;
  int64_t offset;
  ReferenceShape<Rank> extent;
  ReferenceShape<Rank> strides;

  __device__ int64_t size() const { return extent.size(); }
  template <class... C>
  __device__ bool contains(C... c) const {
    int axis = 0;
    return (... && (c >= 0 && int64_t(c) < extent(axis++)));
  }
  template <class... C>
  __device__ T& operator()(C... c) const {
    int axis = 0;
    int64_t at = offset;
    ((at += int64_t(c) * strides(axis++)), ...);
    return buffer[contains(c...) ? at : -1];
  }
  template <class F, class... C>
  __device__ auto value_or(F fallback, C... c) const {
    using Common = detail::Either<detail::is_alike<T, F>, F, decltype(*buffer + fallback)>;
    return contains(c...) ? Common((*this)(c...)) : Common(fallback);
  }
  __device__ T& operator[](int64_t n) const {
    if (n < 0 || n >= size()) return buffer[-1];
    int64_t at = offset;
    for (int axis = Rank - 1; axis >= 0; n /= extent(axis--)) at += n % extent(axis) * strides(axis);
    return buffer[at];
  }
};

template <int Rank, class T>
__device__ ReferenceTable<T, Rank> reference_table(T* buffer, int64_t offset, ReferenceShape<Rank> extent, ReferenceShape<Rank> strides) {
  return {buffer, offset, extent, strides};
}
)";

std::string table_argument(std::size_t operand, const StridedShape& shape) {
  return fmt::format("reference_table<{}>(x{}, {}, {{{}}}, {{{}}})", shape.rank(), operand, shape.offset(),
                     fmt::join(shape.extents(), ", "), fmt::join(shape.strides(), ", "));
}

std::string statement_text(const Call& call) {
  const Expression& expression = *call.expression;
  if (!expression.is_copy || moves_bits(call)) return std::string(expression.text);
  return fmt::format("{0}{1} = convert<{3}>({0}{2})", expression.program.is_named ? "" : "*",
                     expression.name_of(0), expression.name_of(1), cpp_name_of(call.operands[0].dtype));
}

/// In `max(x, max)` the first is the function, which C++ would let the parameter hide. A macro leads past it.
std::string calls_past_parameters(const Expression& expression) {
  const ir::Program& program = expression.program;
  std::set<std::string_view> values;
  for (const ir::Scalar& scalar : program.scalars) values.insert(scalar.name);
  for (const ir::Operand& operand : program.operands) {
    if (is_ordinary(operand.kind)) values.insert(operand.name);
  }
  const lex::Tokens& tokens = program.source->tokens;
  std::string text;
  for (int at = program.source->expression.first; at < program.source->expression.end; ++at) {
    const std::string_view name = tokens[at].text;
    const bool is_function =
        ir::find_builtin(name) != nullptr || tokens.has_any(program.source->preamble, {name});
    const bool is_called = tokens[at + 1].is("(") && !tokens[at - 1].is_any({".", "->", "::"}) &&
                           (!tokens[at - 1].is_name() || tokens[at - 1].is_any({"return", "else"}));
    if (!is_called || values.count(name) == 0 || !is_function) continue;
    values.erase(name);
    text += fmt::format(
        "template <class... A>\n__device__ auto reference_{0}(A&&... a) {{ return {0}(a...); }}\n"
        "#define {0}(...) reference_{0}(__VA_ARGS__)\n",
        name);
  }
  return text;
}

}  // namespace

Tuning naive_tuning() { return {.schedule = Schedule::direct, .tile = {1}}; }

std::int64_t buffer_elements(const Layout& layout) { return layout.shape.highest() + 1; }

bool moves_bits(const Call& call) {
  return call.expression->is_copy && call.operands[0].dtype == call.operands[1].dtype;
}

Case reference_case(const Case& item) {
  const Call call = call_of(item);
  if (call.reduces) return wide_reference_case(item);
  const StridedShape flat = StridedShape::row_major(item.shape);
  Case reference;
  reference.name = item.name + " (reference)";
  reference.scalars = item.scalars;
  reference.options = {
      .scalars = item.options.scalars, .fast_math = item.options.fast_math, .tuning = naive_tuning()};
  reference.prepare.alignment = useful_alignment;

  // The statement becomes a function whose parameters have the names that it expects.
  const std::vector<std::size_t> owners = buffer_owners(item);
  const ir::Program& program = call.expression->program;
  std::set<std::string> names;
  std::vector<std::string> types;
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  const auto pass = [&](const std::string& name, std::string argument) {
    if (!names.insert(name).second) return;  // An operand's name hides an index.
    types.push_back("class Type_" + name);
    parameters.push_back(fmt::format("Type_{0}{1} {0}", name, argument.starts_with('*') ? "&" : ""));
    arguments.push_back(std::move(argument));
  };
  for (std::size_t k = 0; k < call.operands.size(); ++k) {
    const OperandKind kind = call.expression->kinds[k];
    const DType dtype = moves_bits(call) ? bits_type(call.operands[k].dtype) : call.operands[k].dtype;
    reference.options.kinds.push_back(is_written(kind) ? OperandKind::raw_out : OperandKind::raw);
    reference.operands.push_back({dtype, {buffer_elements(item.operands[k])}});
    const StridedShape& shape = call.operands[k].shape;
    const std::string place =
        is_indexed(kind) ? table_argument(owners[k], shape) : address_text(owners[k], shape, is_raw(kind));
    pass(program.operands[k].name, program.is_named && is_ordinary(kind) ? "*(" + place + ")" : place);
  }
  for (std::size_t k = 0; k < item.scalars.size(); ++k) pass(program.scalars[k].name, fmt::format("s{}", k));
  pass("i", "i");
  if (call.expression->uses.uses_extents) {
    for (const char* name : {"extent", "_ind"})
      pass(name, fmt::format("ReferenceShape<{}>{{{}}}", flat.rank(), fmt::join(item.shape, ", ")));
  }
  reference.expression = fmt::format("if (i < {}LL) {{\n", flat.count());
  for (int axis = 0; axis < flat.rank(); ++axis) {
    reference.expression += fmt::format("  const int64_t at{} = uint64_t(i) / {}ULL % {}ULL;\n", axis,
                                        flat.stride(axis), std::max<std::int64_t>(flat.extent(axis), 1));
    if ((call.expression->uses.coordinates >> axis & 1U) != 0)
      pass(fmt::format("i{}", axis), fmt::format("at{}", axis));
  }
  if (call.expression->untyped->uses.uses_any_axis) {
    std::vector<std::string> indices;
    for (int axis = 0; axis < flat.rank(); ++axis) indices.push_back(fmt::format("at{}", axis));
    pass("index", fmt::format("sj::detail::indices_of({})", fmt::join(indices, ", ")));
  }
  reference.expression += fmt::format("  reference_statement({});\n}}", fmt::join(arguments, ", "));
  reference.options.preamble = fmt::format(
      "{}\n\n{}template <{}>\n__device__ void reference_statement({}) {{ do {{\n{}\n\n; }} while (false); "
      "}}\n",
      call.expression->preamble, calls_past_parameters(*call.expression), fmt::join(types, ", "),
      fmt::join(parameters, ", "), statement_text(call));

  if (call.expression->uses.uses_extents || std::ranges::any_of(call.expression->kinds, is_indexed))
    reference.options.preamble.insert(0, table_text);

  // An axis of one element would be merged away, and leave the tuning without an axis.
  reference.shape = {std::max<std::int64_t>(flat.count(), 2)};
  reference.options.kinds.push_back(OperandKind::in);
  reference.operands.push_back({DType::u8, StridedShape().broadcast(reference.shape)});
  return reference;
}

}  // namespace scalarjit
