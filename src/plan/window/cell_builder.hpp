#pragma once

#include <map>
#include <set>

#include "ir/builder.hpp"
#include "plan/window/window.hpp"

namespace scalarjit {

/// Builds a cell's program so that its elements share all that they can. A sum of integers has one spelling,
/// what the ranges settle is not worked out, and what is safe to run early leaves its branches and loops.
class CellBuilder {
 public:
  CellBuilder(const Problem& problem, const ir::Program& model)
      : builder_(model), integers_(integers_of(problem, builder_.program())) {}

  /// With `is_in_coordinate`, a sum that is cut to an `int` is taken to fit, and the cell is declined if not.
  ir::Id add(ir::Instruction instruction, bool is_in_coordinate = false);
  /// As it is, in the outermost scope that has its inputs.
  ir::Id add_early(ir::Instruction instruction);
  ir::Id integer(std::int64_t value, DType type) { return builder_.integer(value, type); }
  ir::Id truth(bool value) { return builder_.truth(value); }
  ir::Id sum(const analysis::Linear& form, DType type);
  ir::Id both(ir::Id a, ir::Id b);

  /// Has the cell declined at its end if the condition is false here.
  void expect(ir::Id condition);

  /// Adds a branch, an `otherwise` or a loop, and goes into it.
  ir::Id enter(ir::Instruction scope);
  void leave();
  void close(ir::Id id, ir::Id input) { builder_.close(id, input); }
  [[nodiscard]] bool is_visible(ir::Id id) const { return is_in(builder_[id].scope); }

  analysis::Integers& integers() { return integers_; }
  [[nodiscard]] const ir::Program& program() const { return builder_.program(); }
  const ir::Instruction& operator[](ir::Id id) const { return builder_[id]; }

  /// Gives the live instructions in the order in which they run, and each one's new position.
  ir::Program finish(std::vector<ir::Id>& positions);

 private:
  [[nodiscard]] bool is_in(ir::Id scope) const;
  ir::Id operation(std::string_view sign, ir::Id a, ir::Id b);
  ir::Id cast(ir::Id value, DType type);
  ir::Id sum_of_terms(const analysis::Linear::Terms& terms);
  bool require_int(const analysis::Linear& form);
  void learn(ir::Id condition, bool is_true);
  [[nodiscard]] bool is_known(ir::Id condition) const;

  ir::Builder builder_;
  analysis::Integers integers_;
  std::map<analysis::Linear::Terms, ir::Id> sums_;
  std::set<ir::Id> required_;
  /// The conditions that hold, each with the scope in which it does.
  std::multimap<ir::Id, ir::Id> known_;
  /// For each scope, the program's size when it was left. What went outside it meanwhile comes before it.
  std::map<ir::Id, ir::Id> ends_;
};

}  // namespace scalarjit
