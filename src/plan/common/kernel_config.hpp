#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "plan/common/operand_code.hpp"
#include "plan/common/staging.hpp"

namespace scalarjit {

/// What a schedule gives to a kernel's source. It names no size that the kernel takes as a parameter.
struct KernelConfig {
  /// How the kernel reaches an operand, such as "staged, aligned 16-byte vectors, reversed".
  struct Description {
    int slot = 0;
    std::string words;
  };

  /// The plan in words, a sentence or two, for the top of the source.
  std::string summary;
  /// The files of templates/ that the schedule needs, in order.
  std::vector<std::string_view> templates;
  /// The template that runs the kernel, as in "Tiled", and the members of the struct that it takes.
  std::string runner;
  std::string members;
  std::vector<OperandCode> operands;  ///< For each of the caller's.
  std::vector<HeldRow> held_rows;
  /// If set, the text for a whole cell, which the runner tries before the statement.
  std::shared_ptr<const ir::Program> cell_program;
  std::vector<ir::Id> saved;              ///< Values that one pass leaves in a buffer for the later ones.
  std::vector<Description> descriptions;  ///< For each of the problem's operands.

  int threads = 0;
  int resident = 0;  ///< If set, the compiler leaves registers for this many blocks on a multiprocessor.
  bool has_barriers = false;
  bool is_banded = false;  ///< Whether a block serves several items of its batch.
  /// Whether the same text must round alike in every kernel, which takes some of `fast_math` away.
  bool rounds_alike = false;
  int cluster = 1;       ///< The blocks that run together and see each other's shared memory.
  int shared_limit = 0;  ///< The most shared memory that a launch of the kernel may ask for.

  /// Adds a file unless it is there.
  void include(std::string_view file);
  void add_type(std::string_view name, std::string_view type);
  void add_constant(std::string_view name, bool value);
  void add_constant(std::string_view name, int value);
};

/// The part of a config that follows from the cells.
KernelConfig config_of(const Problem& problem, const Cells& cells);

/// Whether to set `resident`. Left alone, the compiler takes a few registers too many, and whole blocks are
/// lost. What a heavy text needs is not known.
bool may_bound_registers(const Problem& problem);

/// Adds what templates/staging.cuh needs.
void add_tiling(const Problem& problem, const Tiling& tiling, KernelConfig& config);

/// The templates' word for how an operand is used.
std::string_view usage_of(const Problem::Operand& operand);

/// An ordinary operand's type, whose cell and offsets are those of the struct named `plan`.
std::string operand_type(const Problem::Operand& operand, const AccessPattern& pattern,
                         std::string_view plan = "Plan");

/// A template with numbers for arguments, as in "Box<4, 8>".
template <class Values>
std::string instance(std::string_view name, const Values& values) {
  return fmt::format("{}<{}>", name, fmt::join(values, ", "));
}

}  // namespace scalarjit
