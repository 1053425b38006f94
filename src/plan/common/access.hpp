#pragma once

#include "plan/common/cells.hpp"

namespace scalarjit {

/// The largest power of two, up to a sector, that divides everything it has been shown.
class Alignment {
 public:
  Alignment& operator&=(std::int64_t value) {
    bits_ |= value;
    return *this;
  }
  [[nodiscard]] int bytes(int most = chunk_bytes) const {
    return std::min(most, static_cast<int>(bits_ & -bits_));
  }

 private:
  std::int64_t bits_ = sector_bytes;
};

/// The cheapest way to reach an operand's cells, given the cell and, if it is staged, its rows.
AccessPattern choose_pattern(const Problem& problem, const Problem::Operand& operand, const Cells& cells,
                             std::optional<StagedRows> rows = {});

/// The axes along which the cell does not divide the extent.
Axes ragged_axes(const Problem& problem, const Sizes& cell);

}  // namespace scalarjit
