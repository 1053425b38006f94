#pragma once

#include <set>

#include "conformance/trial.hpp"

namespace scalarjit::test {

/// A random gather or scatter. x0 is the table, x1 the ordinary output or input, and x2 holds coordinates.
struct IndexedTrial {
  std::string text;
  KernelOptions options;
  std::int64_t scalar = 0;
  std::vector<std::int64_t> extents;
  std::vector<Layout> layouts;
  std::vector<std::vector<std::byte>> buffers;

  /// The buffers after a naive loop.
  std::vector<std::vector<std::byte>> expected;
  /// Where several elements store to one place of x0, its position and each value that may win.
  std::set<std::pair<std::int64_t, int>> rivals;
  /// The start of the message for each coordinate that is out of range and not guarded.
  std::set<std::string> faults;
};

/// Mostly row-major, so that rows are common, with any offset and padding.
StridedShape random_layout(Dice& program, const std::vector<std::int64_t>& extents, bool is_tidy);

/// Whole numbers up to `highest`. Half of the buffers end with their view, and half in a guard.
std::vector<std::byte> random_values(Dice& dice, const Layout& layout, int highest);

/// `program` decides the text, the types and the innermost layouts. `dice` decides the outer extent, the
/// data, and whether it is among the tenth of trials that have bad coordinates.
IndexedTrial random_indexed_trial(Dice& dice, Dice& program);

/// Loops that read a window of x0, with weights from x3, and store the result in x1 or tally it there. The
/// two dice decide as above, and a third have bad coordinates.
IndexedTrial random_window_trial(Dice& dice, Dice& program);

}  // namespace scalarjit::test
