#pragma once

#include <cstddef>
#include <cstdint>

#include "plan/plan.hpp"

// The parameter block of a launch that serves many items. templates/batch.cuh has the device's side of it.

namespace scalarjit {

/// What any driver takes as a kernel's parameters.
inline constexpr std::size_t usual_parameter_bytes = 4096;

/// A launch sends its whole parameter block, so only a batch of many items gets a larger one than usual.
constexpr bool is_large_batch(std::size_t items) { return items > 32; }

/// The size of a batch's parameter block, where `limit` is the most that the device takes.
std::size_t batch_bytes_for(std::size_t items, std::size_t limit);

/// How many such items a block of `bytes` holds. It is at least 1.
int batch_capacity(const Binding& binding, std::size_t bytes);

/// Gathers items of one kernel into launches.
class BatchWriter {
 public:
  /// `parameters` is as for bind_kernel.
  BatchWriter(const BoundPlan& plan, std::byte* parameters);

  /// Whether the launch has room for an item of this plan, at its largest extents.
  [[nodiscard]] bool has_room_for(const BoundPlan& plan) const;
  /// Where to bind the next item.
  [[nodiscard]] std::byte* next_item() const;
  /// Takes the item that was bound there.
  void add(const BoundPlan& plan, const Geometry& geometry);
  /// Completes the launch, and starts an empty one.
  Geometry finish();

 private:
  [[nodiscard]] std::byte* entry(std::uint32_t item) const;
  /// Lets items that lie side by side share their bands.
  void join_bands();

  const Binding& model_;
  std::byte* parameters_;
  std::size_t item_bytes_;
  std::uint32_t capacity_;
  std::uint32_t count_ = 0;
  std::int64_t blocks_ = 0;
  std::int64_t blocks_with_neighbours_ = 0;
  Geometry geometry_;
};

/// The most launches that so many items of one kernel take for one step, given their blocks in all.
std::size_t most_launches(const BoundPlan& plan, std::size_t items, std::int64_t blocks);

/// A plan's blocks at its largest extents.
std::int64_t most_blocks(const BoundPlan& plan);

}  // namespace scalarjit
