#pragma once

#include <functional>

#include "ir/builder.hpp"

namespace scalarjit::ir {

/// Makes a new program from an old one, an instruction at a time.
class Rewriter : public Builder {
 public:
  /// Gives the new value for an old instruction, or `none` to leave it out.
  using Rule = std::function<Id(Id)>;

  /// The new program has the operands of `model`, by default those of the old one.
  explicit Rewriter(const Program& old) : Rewriter(old, old) {}
  Rewriter(const Program& old, const Program& model) : Builder(model), old_(old), mapped_(old.size(), none) {}

  /// Calls the rule for each old instruction in turn, in its scope.
  [[nodiscard]] Program apply(const Rule& rule);

  /// The new value of an old one.
  [[nodiscard]] Id operator()(Id old) const { return old == none ? none : mapped_[old]; }
  /// An old instruction with new inputs, less those that it looks ahead to.
  [[nodiscard]] Instruction translated(Id old) const;
  Id copy(Id old) { return add(translated(old)); }

 private:
  const Program& old_;
  std::vector<Id> mapped_;
};

}  // namespace scalarjit::ir
