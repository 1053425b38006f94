#pragma once

#include <string>
#include <vector>

#include "codegen/render.hpp"
#include "codegen/statement.hpp"
#include "plan/spec.hpp"

namespace scalarjit {

/// Builds the parts of the file that list the operands, the scalars and the indices.
class KernelWriter {
 public:
  KernelWriter(const KernelSpec& spec, const RenderOptions& options);

  std::string parameters;
  std::string body;
  Statement statement;
  std::string places;  ///< What lookups need before the statement is declared.

 private:
  /// An object that the schedule runs, and the parameter that takes its value for each element.
  struct Feed {
    std::string object;
    std::string parameter;
  };

  // Each variety of operand, in write_operands.cpp.
  void add_operand(int slot, const PointerCode& code);
  void add_operand(int slot, const OrdinaryCode& code);
  void add_operand(int slot, const InterleavedCode& code);
  void add_operand(int slot, const IndexedCode& code);
  void add_row(const HeldRow& row);
  [[nodiscard]] std::string element_type(int slot) const;
  [[nodiscard]] std::string element_parameter(int slot) const;

  void add_scalar(std::size_t k);
  void add_index(int index);
  /// Each call for a random number keeps a generator, whose latest block its neighbours may need too.
  void add_draws();
  void add_saved(ir::Id id);
  void add_extents();
  /// Declares an object and sets its fields, each to a literal or to a new parameter.
  void add_object(Owner owner, std::string_view declaration);
  void add_statement(const RenderOptions& options);

  const KernelSpec& spec_;
  const Expression& expression_;
  std::string numbers_;  // The parameters that follow the pointers and the scalars.
  std::vector<Feed> feeds_;
  // A schedule may know the ordinary operands by their places, so these come after all of those.
  std::vector<Feed> later_feeds_;
  std::vector<Argument> arguments_;  // What the user's function takes.
  Given given_;
};

}  // namespace scalarjit
