#pragma once

#include <cstddef>
#include <cstdint>

#include "plan/banded/plan.hpp"

namespace scalarjit {

/// A Band of templates/banded.cuh, which describes its members.
struct Band {
  const std::byte* start = nullptr;
  std::int64_t pitch = 0;
  std::uint32_t rows = 0;
  std::uint16_t width = 0;
  std::uint16_t shared_pitch = 0;
  std::uint16_t height = 0;
  std::uint16_t offset = 0;
  std::uint16_t lane_bits = 0;
  std::uint8_t position = 0;
  std::uint8_t items = 1;

  /// An item by itself, whose output begins at `start`.
  static Band of(const Problem& problem, const void* start);

  /// Takes in an item whose rows continue its own, if there is room.
  bool join(const Band& next);
  /// Chooses the rest, once it has all its items.
  void lay_out(const Problem& problem, const BandedPlan& plan);
  /// Of each item.
  [[nodiscard]] std::uint32_t blocks() const;
};

constexpr std::int64_t band_bytes = std::int64_t{32} * 1024;

}  // namespace scalarjit
