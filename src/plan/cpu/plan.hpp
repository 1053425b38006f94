#pragma once

#include <map>

#include "plan/common/schedule.hpp"

namespace scalarjit {

/// The CPU's one schedule: loops over tiles of the merged axes, of which a thread takes a block at a time. It
/// follows from rules and not from weights. templates/cpu/loops.hpp runs it, or group_loops.hpp if it
/// reduces.
struct LoopPlan {
  static constexpr Schedule schedule = Schedule::loops;
  static constexpr ScheduleLimits limits = {.plain_elements = 2048};
  /// The elements of a block. Fewer would not repay waking a thread, and more would leave threads idle.
  static constexpr std::int64_t block_elements = 1 << 16;
  /// The stack that a staged operand takes, and that saved values take together.
  static constexpr int staged_bytes = 192 << 10;
  static constexpr int saved_bytes = 512 << 10;

  /// `threads` is the most that may share the blocks, and a cell is about a vector.
  Cells cells;
  bool is_plain = false;  ///< Whether the kernel takes every stride and extent as a parameter.
  int inner = 0;          ///< The axis of the innermost loop. The elements of one run of it are a strip.
  Sizes tile{};
  Axes order{};  ///< In which tiles follow each other, fastest first.

  std::vector<int> widened{};  ///< The slots of the halves that the text sees as floats in a buffer.
  /// For the slot of each operand that moves through a buffer, the axis along which it lies closest together.
  std::map<int, int> staged{};
  bool jumps = false;  ///< Whether the processor cannot foresee where the next strips are.

  // Without reductions.
  int across = 0;  ///< The axis of the loop around the strips, or the rank.

  // With reductions.
  int most_parts = 1;           ///< The blocks that one tile's members may be dealt among.
  std::vector<ir::Id> saved{};  ///< The costly values that a pass leaves for later ones.

  [[nodiscard]] bool is_staged(const Problem::Operand& operand) const {
    return staged.contains(operand.slot);
  }
  /// Whether a strip is one member of each of several groups, and not several members of one.
  [[nodiscard]] bool lanes_are_groups(const Problem& problem) const {
    return !problem.axes[inner].is_reduced();
  }
  /// The extent of every strip, if it is so short that the kernel should know it, and otherwise 0.
  [[nodiscard]] int strip_length(const Problem& problem) const;
  /// Whether a lookup's coordinates may be worked out for a whole strip. An empty group has no members to
  /// take them from.
  [[nodiscard]] bool may_hold_rows(const Problem& problem) const {
    return inner == 0 && !is_plain && !problem.may_have_empty_groups;
  }
  /// Whether the operand is a lookup that is read in the stretches between a ramp's bends.
  [[nodiscard]] bool follows_ramp(const Problem& problem, const Problem::Operand& operand) const;

  static bool accepts(const Problem& /*problem*/) { return true; }
  static Shortlist<LoopPlan> propose(const Request& request);
  [[nodiscard]] static Demand demand(const Problem& /*problem*/) { return {}; }
  Grid list_numbers(NumberLister& lister) const;
  [[nodiscard]] KernelConfig render(const Problem& problem) const;

  [[nodiscard]] Choices choices(const Problem& problem) const;
  static LoopPlan from(const Problem& problem, const Choices& choices);
  [[nodiscard]] const Sizes& owned_box() const { return tile; }
  [[nodiscard]] std::string reason(const Problem& problem) const;
};

/// The room that one group's states take in scratch memory, in any pass.
int most_state_bytes(const Problem& problem);

}  // namespace scalarjit
