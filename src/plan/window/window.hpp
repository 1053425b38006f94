#pragma once

#include <map>

#include "analysis/integers.hpp"
#include "plan/common/problem.hpp"

namespace scalarjit {

/// A text that reads many elements of its tables, made ready for any cell of one problem.
struct Window {
  /// With its short loops unrolled.
  ir::Program program;
  /// For each value, bit k is set if it may change along the problem's axis k.
  std::vector<std::uint32_t> varies{};
  /// Whether a coordinate is a sum with this value in it.
  std::vector<bool> is_in_coordinate{};
  /// The live instructions of each scope, in order, but for leaves.
  std::map<ir::Id, std::vector<ir::Id>> members{};
};

/// Whether the text is understood, and reads a table in a loop or at several places.
bool reads_many(const Problem& problem);

/// The problem's program with its short loops written out.
ir::Program unrolled_program(const Problem& problem);

/// What is known of a program's integers, given the problem's extents.
analysis::Integers integers_of(const Problem& problem, const ir::Program& program);

Window window_of(const Problem& problem);

/// How much an index grows for a step along one of the problem's axes, if every launch agrees on that.
std::optional<int> step_of_index(const Problem& problem, int index, int axis);

/// The values that an index takes.
analysis::Interval range_of_index(const Problem& problem, int index);

const Problem::TableLayout& table_in(const Problem& problem, std::int64_t slot);

}  // namespace scalarjit
