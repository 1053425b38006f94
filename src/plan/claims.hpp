#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "plan/overlap.hpp"

// Whether the items of a batch keep out of each other's way, without comparing every pair.

namespace scalarjit {

/// One operand of one item, which is not empty.
struct Claim {
  std::uint32_t item = 0;
  std::uint16_t operand = 0;
  bool is_written = false;
  /// Room for the search: an interval outside which the claim has no bytes.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

struct Conflict {
  Claim output;
  Claim other;
  Overlaps answer = Overlaps::yes;
};

using FootprintOf = std::function<Footprint(const Claim&)>;

/// An output that overlaps, or may overlap, an operand of another item. It reorders the claims, and allocates
/// nothing.
std::optional<Conflict> find_conflict(std::span<Claim> claims, const FootprintOf& footprint_of);

}  // namespace scalarjit
