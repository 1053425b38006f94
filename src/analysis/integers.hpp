#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/loops.hpp"

namespace scalarjit::analysis {

/// Both ends are included. One that a double cannot hold exactly is infinite.
struct Interval {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  static Interval of(DType type);
  [[nodiscard]] bool is_point() const { return low == high; }
  /// False if it has an infinite end.
  [[nodiscard]] bool is_within(Interval other) const;
};

/// An integer as a constant and a sum of multiples of other values, modulo 2^64.
struct Linear {
  using Terms = std::vector<std::pair<ir::Id, std::int64_t>>;

  Terms terms{};  ///< By rising value, and with no factor of 0.
  std::int64_t constant = 0;

  /// `*this + factor * other`, unless its numbers get too large to work with.
  [[nodiscard]] std::optional<Linear> plus(std::int64_t factor, const Linear& other) const;
  [[nodiscard]] std::int64_t factor_of(ir::Id value) const;
};

/// What is known of a typed program's integers. The program may grow meanwhile.
class Integers {
 public:
  /// The range of a value that only the caller can know, such as an index or an extent.
  using Given = std::function<std::optional<Interval>(ir::Id)>;

  Integers(const ir::Program& program, Given given) : program_(program), given_(std::move(given)) {}

  /// Replaces what is known of a value. `multiple` is any number that divides it.
  void assume(ir::Id id, Interval range, std::int64_t multiple = 1);
  void assume(ir::Id id, const Linear& form) { facts_of(id).form = form; }

  /// Bounds a loop's counter, so nothing that comes before its test may be asked about afterwards. Gives the
  /// most rounds that it can have.
  double assume_test_passed(const CountedLoop& loop);

  /// A value that is no sum is its own one term.
  const Linear& form(ir::Id id) { return facts_of(id).form; }
  /// What an instruction would give if no type were too narrow for it.
  std::optional<Linear> exact_form(const ir::Instruction& instruction);

  Interval range(const Linear& form);
  Interval range(ir::Id id);
  /// A power of two that divides it.
  std::int64_t multiple(const Linear& form);

  /// The outcome of a comparison, if the ranges settle it.
  std::optional<bool> outcome(const ir::Instruction& instruction);

 private:
  /// The range and the multiple are for where the value stands as a term.
  struct Facts {
    Linear form;
    Interval range{};
    std::int64_t multiple = 1;
  };

  Facts& facts_of(ir::Id id);
  Facts work_out(ir::Id id);
  Interval range_of_term(const ir::Instruction& own);

  const ir::Program& program_;
  Given given_;
  std::deque<Facts> facts_;
};

}  // namespace scalarjit::analysis
