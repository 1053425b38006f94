#pragma once

#include <cstdint>
#include <vector>

#include "ir/program.hpp"

// Which of a call's axes each value varies along. A set of axes is a mask.

namespace scalarjit::analysis {

struct CallAxes {
  int rank = 0;
  std::uint32_t stated = 0;  ///< The kernel's reduce_axes.
  /// For each ordinary operand, those along which its element varies.
  std::vector<std::uint32_t> of_operands{};
  /// Those of extent 1. Along these, an operand counts as varying only within a reduction's term.
  std::uint32_t of_one = 0;

  [[nodiscard]] std::uint32_t all() const {
    return static_cast<std::uint32_t>((std::uint64_t{1} << rank) - 1);
  }
};

/// Whether a reduction or a scan has `along`.
bool names_axes(const ir::Program& program);

/// Those that a reduction or a scan runs along. Throws if the call lacks one, or if one is named twice.
std::uint32_t axes_of(const ir::Instruction& collective, const CallAxes& call);

struct CollectedAxes {
  std::uint32_t any = 0;  ///< Those that some reduction or scan runs along.
  bool differ = false;    ///< Whether they do not all run along the same.
};
CollectedAxes collected_axes(const ir::Program& program, const CallAxes& call);

/// For each instruction of a program that has no opaque text.
std::vector<std::uint32_t> varying_axes(const ir::Program& program, const CallAxes& call);

/// For each operand, the axes that it lacks if it is an output that is reduced.
std::vector<std::uint32_t> reduced_axes_of_outputs(const ir::Program& program, const CallAxes& call);

}  // namespace scalarjit::analysis
