#pragma once

#include <map>
#include <span>
#include <vector>

#include "gradient/writer.hpp"

namespace scalarjit::gradient {

/// Reverse-mode differentiation: it copies the forward's code, and then walks it from the end.
///
/// A value that is the same along some axes has one gradient for all those elements, the sum of theirs. So a
/// gradient is kept as a term for each *domain*, the axes that the term is spread over, and is summed over
/// those that its value lacks only once a reduction or an input needs that.
class Sweep {
 public:
  explicit Sweep(const Request& request);

  [[nodiscard]] std::vector<Stage> run();

 private:
  /// For values of the forward, their gradients so far. These have the values' promoted types.
  using Terms = std::map<ir::Id, ir::Id>;
  using Ids = std::span<const ir::Id>;

  // sweep.cpp
  void copy(Ids ids);
  [[nodiscard]] ir::Id copy_of(ir::Id id);
  [[nodiscard]] bool may_save(ir::Id id) const;
  void seed_outputs();
  void gather(ir::Id id);
  void write_gradients();
  void give(Terms& terms, ir::Id value, ir::Id gradient);
  static ir::Id take(Terms& terms, ir::Id value);
  void reverse(Ids ids, Terms& terms);
  void reverse_operation(ir::Id id, ir::Id gradient, Terms& terms);
  void reverse_load(ir::Id id, ir::Id gradient);
  void reverse_scatter(ir::Id id, Terms& terms);
  [[nodiscard]] std::uint32_t axes_along(ir::Id collective) const;
  [[nodiscard]] DType gradient_type(ir::Id id) const;

  // sweep_control.cpp
  void reverse_branch(ir::Id branch, Terms& terms);
  void reverse_loop(ir::Id loop, Terms& terms);
  bool reverse_rounds_in_order(ir::Id loop, const Terms& carried, Terms& terms);
  void reverse_rounds_from_last(ir::Id loop, ir::Id rounds, const Terms& carried, Terms& terms);
  Terms reverse_round(ir::Id loop, const Terms& carried);
  void close_rounds(ir::Id own_loop, const Terms& of_round, Terms& terms);
  ir::Id replay(ir::Id loop, ir::Id rounds);
  ir::Id open_loop(ir::Id loop);
  void close_carries(ir::Id loop);
  [[nodiscard]] std::vector<ir::Id> carries_of(ir::Id loop);
  /// Those before the test, which run once more than the others, or else all.
  [[nodiscard]] std::vector<ir::Id> steps_of(ir::Id loop, bool only_before_test);

  // sweep_scans.cpp
  ir::Id gradient_of_scan(ir::Id id, ir::Id gradient);

  const Request& request_;
  const ir::Program& forward_;
  std::vector<bool> is_active_;
  std::vector<std::uint32_t> varying_;
  std::vector<std::uint32_t> reduced_;             ///< The axes of the reductions that each value comes from.
  std::map<ir::Id, std::vector<ir::Id>> members_;  ///< Of each scope, in order.
  std::map<ir::Id, std::vector<ir::Id>> results_;  ///< The joins or `after`s of each branch or loop.
  std::map<ir::Id, ir::Id> otherwise_;

  Writer writer_;
  std::vector<ir::Id> values_;  ///< The latest copy of each of the forward's values.
  std::map<std::uint32_t, Terms> domains_;
  std::uint32_t domain_ = 0;  ///< That of the terms in hand.
};

}  // namespace scalarjit::gradient
