#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <string_view>
#include <vector>

#include "plan/common/staging.hpp"

namespace scalarjit {

/// What a schedule gives to a kernel's source. It names no size that the kernel takes as a parameter.
struct Blueprint {
  /// The plan in words, a sentence or two, for the top of the source.
  std::string summary;
  /// The files of templates/ that the schedule needs, in order.
  std::vector<std::string_view> templates;
  /// The template that runs the kernel, as in "Tiled", and the members of the struct that it takes.
  std::string runner;
  std::string members;
  /// For each of the problem's operands, its type in the kernel and its route in words.
  std::vector<std::string> operand_types;
  std::vector<std::string> routes;
  /// The slots of each set of operands that move as one. Only the first of a set has a type and a route.
  std::vector<std::vector<int>> weaves;
  /// For each indexed operand. A lookup that goes one element at a time has no type besides.
  std::vector<std::string> table_types;
  /// For each lookup, the stages of the ramp that it follows, if any.
  std::vector<std::vector<ir::Id>> ramps;

  int threads = 0;
  int resident = 0;  ///< If set, the compiler leaves registers for this many blocks on a multiprocessor.
  bool has_barriers = false;
  /// Whether the same text must round alike in every kernel, which takes some of `fast_math` away.
  bool rounds_alike = false;
  int cluster = 1;       ///< The blocks that run together and see each other's shared memory.
  int shared_limit = 0;  ///< The most shared memory that a launch of the kernel may ask for.

  void add_type(std::string_view name, std::string_view type);
  void add_constant(std::string_view name, bool value);
  void add_constant(std::string_view name, int value);
};

/// The part of a blueprint that follows from the cells.
Blueprint blueprint_of(const Problem& problem, const Cells& cells);

/// Whether to set `resident`. Left alone, the compiler takes a few registers too many, and whole blocks are
/// lost. What a heavy text needs is not known.
bool may_bound_registers(const Problem& problem);

/// Adds what templates/staging.cuh needs.
void add_tiling(const Problem& problem, const Tiling& tiling, Blueprint& blueprint);

/// An operand's type, whose cell and offsets are those of the struct named `plan`.
std::string operand_type(const Problem::Operand& operand, const Route& route, std::string_view plan = "Plan");

/// How a kernel reaches an operand, such as "staged, aligned 16-byte vectors, reversed".
std::string describe(const Route& route, int element_size);

/// A template with numbers for arguments, as in "Box<4, 8>".
template <class Values>
std::string instance(std::string_view name, const Values& values) {
  return fmt::format("{}<{}>", name, fmt::join(values, ", "));
}

}  // namespace scalarjit
