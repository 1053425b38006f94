#include <type_traits>

#include "plan/plan.hpp"
#include "plan/spec.hpp"

namespace scalarjit {
namespace {

/// Serialises a spec. Each struct is taken apart whole, so that a new member cannot be left out unnoticed.
struct SignatureWriter {
  std::string bytes;

  template <class... Values>
  void put_all(const Values&... values) {
    (put(values), ...);
  }

  template <class T>
  requires std::is_scalar_v<T>
  void put(T value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); }

  void put(std::string_view text) {
    put(text.size());
    bytes += text;
  }
  template <class T>
  void put(const std::vector<T>& values) {
    put(values.size());
    for (const T& value : values) put(value);
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  /// The templates follow from the types that it names, and the words from all the rest.
  void put(const KernelConfig& config) {
    const auto& [summary, templates, runner, members, operands, held_rows, cell_program, saved, descriptions,
                 threads, resident, has_barriers, is_banded, rounds_alike, cluster, shared_limit] = config;
    put_all(runner, members, operands, held_rows, saved, threads, resident, has_barriers, is_banded,
            rounds_alike, cluster, shared_limit);
    put(cell_program != nullptr);
    if (cell_program) put(cell_program->code);
  }
  /// Its location and its label change no machine code.
  void put(const ir::Instruction& own) {
    put_all(own.op, own.inputs, own.name, own.number, own.type, own.scope);
  }
  void put(const OperandCode& code) {
    put(code.index());
    std::visit([this](const auto& own) { put_code(own); }, code);
  }
  void put_code(PointerCode /*code*/) {}
  void put_code(const OrdinaryCode& code) {
    const auto& [type, is_widened] = code;
    put_all(type, is_widened);
  }
  void put_code(const InterleavedCode& code) {
    const auto& [type, slots] = code;
    put_all(type, slots);
  }
  void put_code(const IndexedCode& code) {
    const auto& [type] = code;
    put(type);
  }
  void put(const HeldRow& row) {
    const auto& [lookup, type, stages] = row;
    put_all(lookup, type, stages);
  }
  void put(const Field& field) {
    const auto& [owner, name, type, is_array, values] = field;
    put_all(owner.kind, owner.number, name, type, is_array, values);
  }
  /// The rest of an expression follows from these.
  void put(const Expression& expression) {
    put_all(expression.text, expression.preamble, expression.kinds, expression.scalars, expression.fast_math,
            expression.out_of_range, expression.variant, expression.program.is_named);
    for (const ir::Operand& operand : expression.program.operands) put(operand.name);
    for (const ir::Scalar& scalar : expression.program.scalars) put(scalar.name);
  }
};

}  // namespace

std::string signature_of(const KernelSpec& spec) {
  const auto& [expression, dtypes, indices, rank, schedule, config, wide_counts, wide_offsets, fields,
               batch_capacity] = spec;
  SignatureWriter writer;
  writer.put_all(*expression, dtypes, indices, rank, schedule, config, wide_counts, wide_offsets, fields,
                 batch_capacity);
  return std::move(writer.bytes);
}

}  // namespace scalarjit
