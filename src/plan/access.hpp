#pragma once

#include "plan/mapping.hpp"

namespace scalarjit {

/// The largest power of two, up to a chunk, that divides everything it has been shown.
class Alignment {
 public:
  Alignment& operator&=(std::int64_t value) {
    bits_ |= value;
    return *this;
  }
  [[nodiscard]] int bytes() const { return static_cast<int>(bits_ & -bits_); }

 private:
  std::int64_t bits_ = chunk_bytes;
};

/// The cheapest way to reach an operand's cells, given the cell and, if it is staged, its rows.
Access choose_access(const Problem& problem, const Problem::Operand& operand, const Structure& structure,
                     const Rows* rows = nullptr);

/// The axes along which the cell does not divide the extent.
Axes ragged_axes(const Problem& problem, const Sizes& cell);

/// The bytes that an operand covers in one stretch within a box, where gaps under a sector do not count.
std::int64_t stretch_bytes(const Problem::Operand& operand, const Sizes& box);

}  // namespace scalarjit
