#pragma once

#include <vector>

#include "plan/cpu/plan.hpp"

// The rules from which a LoopPlan follows.

namespace scalarjit::cpu {

inline constexpr int vector_lanes = 8;
inline constexpr int line_bytes = 64;
/// Below this extent, a loop's own cost shows beside its elements'.
inline constexpr int short_loop = 16;
/// Up to this many elements, the compiler vectorises a step with shuffles.
inline constexpr int short_step = 4;
/// The buffers of several such strips stay in L1.
inline constexpr std::int64_t buffered_strip = 512;

/// The ordinary operands that are too large to stay in a cache however they are walked.
std::vector<const Problem::Operand*> streamed_operands(const Problem& problem);

/// A row's coordinates are read apart from the strip, so they cannot come through a buffer.
bool gives_coordinates(const Problem& problem, const Problem::Operand& operand);

bool may_stage(const Problem& problem, const Problem::Operand& operand);

/// Whether a buffer holds this many strips of the operand, each as wide as this.
bool fits_buffer(const Problem::Operand& operand, std::int64_t width, std::int64_t strips);

/// Stages the operand if a buffer is left, and turns it along its nearest axis among those that a tile spans.
void stage(LoopPlan& plan, const Problem::Operand& operand, const Axes& spanned);

/// For a text that does not reduce, and for one that does.
void choose_tiles(LoopPlan& plan, const Problem& problem);
void choose_groups(LoopPlan& plan, const Problem& problem, bool runs_in_order);

}  // namespace scalarjit::cpu
