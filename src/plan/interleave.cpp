#include "plan/interleave.hpp"

#include <bit>
#include <cstdlib>

#include "plan/common/traffic.hpp"

namespace scalarjit {
namespace {

/// Enough for the nibbles of a 32-bit word. A cell of longer or more operands would crowd the registers.
constexpr std::int64_t max_interleaved = 8;
constexpr std::int64_t max_interleaved_bytes = 32;

/// The slots of the operands that fill the gaps after `first`'s elements, with its own before them, or none.
std::vector<int> slots_from(const Problem& problem, const Problem::Operand& first) {
  const std::int64_t period = std::abs(first.strides[0]);
  const bool has_room =
      period > first.size && period <= std::min(max_interleaved * first.size, max_interleaved_bytes);
  if (!has_room || first.order[0] != 0 || !first.is<OrdinaryOperand>()) return {};

  // A reduction holds such an element as one word, between the passes that read it.
  const bool can_be_held = !first.writes && !first.per_group && period <= chunk_bytes &&
                           std::has_single_bit(static_cast<std::uint64_t>(period));
  if (problem.reduces && !can_be_held) return {};

  std::vector<int> slots;
  for (std::int64_t origin = first.origin; origin < first.origin + period; origin += first.size) {
    const auto next = std::ranges::find_if(problem.operands, [&](const Problem::Operand& other) {
      return other.origin == origin && other.strides == first.strides && other.dtype == first.dtype &&
             other.reads == first.reads && other.writes == first.writes && other.is<OrdinaryOperand>() &&
             other.dynamic_strides.empty();
    });
    if (next == problem.operands.end()) return {};
    // A lookup reads its coordinates on its own.
    const auto feeds = [&](const Lookup& lookup) { return (lookup.inputs.operands >> next->slot & 1U) != 0; };
    if (std::ranges::any_of(problem.expression->lookups.all, feeds)) return {};
    slots.push_back(next->slot);
  }
  return slots[0] == first.slot ? slots : std::vector<int>();
}

}  // namespace

void interleave_operands(Problem& problem) {
  if (problem.machine.is_cpu || problem.scans || (problem.reduces && problem.batch_invariant)) return;
  for (auto first = problem.operands.begin(); first != problem.operands.end();) {
    const std::vector<int> slots = slots_from(problem, *first);
    if (slots.empty()) {
      ++first;
      continue;
    }
    first->variety = InterleavedOperand{slots};
    first->size *= static_cast<int>(slots.size());
    first->bytes = box_bytes(*first, problem.extents);
    std::erase_if(problem.operands, [&](const Problem::Operand& other) {
      return std::find(slots.begin() + 1, slots.end(), other.slot) != slots.end();
    });
    first = problem.operands.begin();
  }
}

}  // namespace scalarjit
