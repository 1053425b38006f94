#pragma once

#include "conformance/trial.hpp"

namespace scalarjit::test {

/// A random problem that reduces or scans. Its values are small whole numbers, so every order of adding them
/// agrees.
struct GroupTrial {
  /// What the text knows at one element: the inputs' values, and the results of the reductions so far.
  struct Member {
    std::vector<std::int64_t> coordinates;
    std::vector<std::int64_t> inputs;
    std::vector<std::int64_t> results{};
  };
  using Term = std::function<std::int64_t(const Member&)>;
  struct Reduction {
    Term term;
    /// The result at each member, given all their terms.
    std::function<std::vector<std::int64_t>(const std::vector<std::int64_t>&)> fold;
  };
  struct Output {
    std::size_t operand = 0;
    bool per_group = false;
    bool accumulates = false;
    Term term;
  };

  std::string text;
  KernelOptions options;
  std::vector<std::int64_t> extents;
  std::vector<bool> is_reduced;
  std::vector<Layout> layouts;
  /// The same views with the call's rank, and a stride of 0 where an output lacks an axis.
  std::vector<StridedShape> views;
  std::vector<std::vector<std::byte>> buffers;
  std::size_t inputs = 0;  ///< They come first.
  std::vector<Reduction> reductions;
  std::vector<Output> outputs;
  std::vector<Output> sums_across;  ///< Of their terms, along all the kept axes.
};

enum class GroupWork : std::uint8_t { reduces, scans, crosses };

/// `program` decides the expression and the types, and `dice` all else. They may be the same.
GroupTrial random_group_trial(Dice& dice, Dice& program, int most_elements,
                              GroupWork work = GroupWork::reduces);

/// The buffers after a naive loop over `extents`, which may be less than the trial's own.
std::vector<std::vector<std::byte>> expected_buffers(const GroupTrial& trial,
                                                     const std::vector<std::int64_t>& extents);

std::string describe(const GroupTrial& trial);

}  // namespace scalarjit::test
