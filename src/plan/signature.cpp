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
  void put(const Blueprint& blueprint) {
    const auto& [summary, templates, runner, members, operand_types, routes, weaves, table_types, ramps,
                 threads, resident, has_barriers, rounds_alike, cluster, shared_limit] = blueprint;
    put_all(runner, members, operand_types, weaves, table_types, ramps, threads, resident, has_barriers,
            rounds_alike, cluster, shared_limit);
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
  const auto& [expression, dtypes, indices, rank, schedule, blueprint, route_slots, wide_counts, wide_offsets,
               fields, batch_capacity] = spec;
  SignatureWriter writer;
  writer.put_all(*expression, dtypes, indices, rank, schedule, blueprint, route_slots, wide_counts,
                 wide_offsets, fields, batch_capacity);
  return std::move(writer.bytes);
}

}  // namespace scalarjit
