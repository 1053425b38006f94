#pragma once

#include <map>
#include <tuple>

#include "ir/program.hpp"

namespace scalarjit::ir {

/// Appends to a program. It works out types, folds integer constants, and reuses a value that is there
/// already.
class Builder {
 public:
  /// Starts a program with the operands, scalars and source of `model`, and no code.
  explicit Builder(const Program& model);

  /// Gives the instruction's value, which may be an earlier one.
  Id add(Instruction instruction);
  Id integer(std::int64_t value, DType type);
  Id truth(bool value) { return integer(value ? 1 : 0, DType::boolean); }
  Id cast(Id value, DType type);

  /// Each gives the new one's number.
  int add_operand(Operand operand);
  int add_scalar(Scalar scalar);

  /// Gives an instruction the input that it looks ahead to.
  void close(Id id, Id input) { program_.code[id].inputs.push_back(input); }
  /// Names a value for the printer, unless it has a name.
  void label(Id id, std::string_view name);

  [[nodiscard]] const Program& program() const { return program_; }
  const Instruction& operator[](Id id) const { return program_[id]; }
  [[nodiscard]] Program finish() { return std::move(program_); }

  Id scope = none;        ///< Where instructions go.
  lex::Location where{};  ///< For those that have no location of their own.

 private:
  using Key =
      std::tuple<Op, std::vector<Id>, std::string_view, std::int64_t, std::optional<DType>, Id, Along>;

  Id simplified(const Instruction& instruction);
  [[nodiscard]] bool is_visible(Id id) const;

  Program program_;
  std::map<Key, Id> values_;
};

}  // namespace scalarjit::ir
