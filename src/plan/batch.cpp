#include "plan/batch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "plan/banded/band.hpp"
#include "plan/bind.hpp"

namespace scalarjit {
namespace {

/// Leaves room below the grid's limit for the places that rounds leave idle.
constexpr std::int64_t max_launch_blocks = std::int64_t{1} << 29;
/// A round of about the blocks that a GPU runs at once keeps neighbours close in time.
constexpr std::int64_t round_blocks = 512;
/// Each item may leave one place of a round idle, so it should fill several.
constexpr std::int64_t round_blocks_per_item = 4;
constexpr int guide_entry_bits = 7;

struct BatchHeader {
  MagicDivisor<std::uint32_t> round_size;
  std::uint32_t round_bits;
  std::uint32_t guide_bits;
  std::array<std::uint16_t, (1 << guide_entry_bits) + 2> guide;
};

struct Share {
  std::uint32_t start;
  std::uint32_t blocks;
};

constexpr std::size_t item_alignment = 16;

std::size_t aligned(std::size_t bytes) { return (bytes + item_alignment - 1) & ~(item_alignment - 1); }

std::size_t items_offset(std::size_t capacity) {
  return aligned(sizeof(BatchHeader) + capacity * sizeof(Share));
}

Share* shares_in(std::byte* parameters) { return reinterpret_cast<Share*>(parameters + sizeof(BatchHeader)); }

/// What comes before an item's parameters in the table.
std::size_t prefix_bytes(const Binding& binding) {
  return std::holds_alternative<BandedPlan>(binding.plan) ? sizeof(Band) : 0;
}

}  // namespace

std::size_t batch_bytes_for(std::size_t items, std::size_t limit) {
  return is_large_batch(items) ? limit : usual_parameter_bytes;
}

int batch_capacity(const Binding& binding, std::size_t bytes) {
  const std::size_t item_bytes = prefix_bytes(binding) + binding.parameters.size();
  const std::size_t room = bytes - sizeof(BatchHeader) - 2 * item_alignment;
  return std::max(1, static_cast<int>(room / (item_bytes + sizeof(Share))));
}

std::int64_t most_blocks(const BoundPlan& plan) { return plan.binding->grid.blocks; }

std::size_t most_launches(const BoundPlan& plan, std::size_t items, std::int64_t blocks) {
  // Two launches in a row that were cut short by their blocks have more than the limit between them.
  return divide_up(static_cast<std::int64_t>(items), plan.spec->batch_capacity) +
         2 * blocks / max_launch_blocks;
}

BatchWriter::BatchWriter(const BoundPlan& plan, std::byte* parameters)
    : model_(*plan.binding),
      parameters_(parameters),
      item_bytes_(prefix_bytes(model_) + model_.parameters.size()),
      capacity_(plan.spec->batch_capacity) {}

bool BatchWriter::has_room_for(const BoundPlan& plan) const {
  return count_ == 0 || (count_ < capacity_ && blocks_ + most_blocks(plan) <= max_launch_blocks);
}

std::byte* BatchWriter::entry(std::uint32_t item) const {
  return parameters_ + items_offset(capacity_) + item * item_bytes_;
}

std::byte* BatchWriter::next_item() const { return entry(count_) + prefix_bytes(model_); }

void BatchWriter::add(const BoundPlan& plan, const Geometry& geometry) {
  if (geometry.blocks == 0) return;
  const std::uint32_t shared_bytes = std::max(geometry_.shared_bytes, geometry.shared_bytes);
  geometry_ = geometry;
  geometry_.shared_bytes = shared_bytes;
  if (plan.spec->config.is_banded) {
    const Problem& problem = plan.binding->sizing.problem;
    const auto* pointers = reinterpret_cast<const void* const*>(next_item());
    new (entry(count_)) Band(Band::of(problem, pointers[BandedPlan::output_of(problem).slot]));
  }
  shares_in(parameters_)[count_++] = {0, geometry.blocks};
  blocks_ += geometry.blocks;
  if (plan.binding->may_have_neighbours) blocks_with_neighbours_ += geometry.blocks;
}

void BatchWriter::join_bands() {
  const auto band_of = [&](std::uint32_t item) -> Band& { return *reinterpret_cast<Band*>(entry(item)); };
  blocks_ = 0;
  for (std::uint32_t item = 0; item < count_;) {
    Band band = band_of(item);
    while (item + band.items < count_ && band.join(band_of(item + band.items))) continue;
    band.lay_out(model_.sizing.problem, std::get<BandedPlan>(model_.plan));
    for (; band.position < band.items; ++band.position, ++item) {
      band.offset += std::exchange(band_of(item), band).width;
      blocks_ += shares_in(parameters_)[item].blocks = band.blocks();
    }
  }
  blocks_with_neighbours_ = blocks_;
}

Geometry BatchWriter::finish() {
  if (count_ == 0) return {};
  if (std::holds_alternative<BandedPlan>(model_.plan)) join_bands();
  BatchHeader header{};
  if (count_ > 1 && 2 * blocks_with_neighbours_ > blocks_) {
    const std::int64_t least = std::max(round_blocks, round_blocks_per_item * count_);
    header.round_bits = std::bit_width(static_cast<std::uint64_t>(blocks_ / least / 2));
  }
  Share* const shares = shares_in(parameters_);
  std::uint32_t round_size = 0;
  for (std::uint32_t item = 0; item < count_; ++item) {
    shares[item].start = round_size;
    round_size += ((shares[item].blocks - 1) >> header.round_bits) + 1;
  }
  header.round_size = reciprocal_of(round_size);
  header.guide_bits = std::bit_width((round_size - 1) >> guide_entry_bits);
  std::uint16_t item = 0;
  for (std::uint64_t entry = 0; entry < header.guide.size(); ++entry) {
    while (item + 1U < count_ && shares[item + 1].start <= entry << header.guide_bits) ++item;
    header.guide[entry] = item;
  }
  std::memcpy(parameters_, &header, sizeof header);

  Geometry geometry = std::exchange(geometry_, {});
  geometry.blocks = round_size << header.round_bits;
  geometry.parameter_bytes =
      static_cast<std::uint32_t>(aligned(items_offset(capacity_) + capacity_ * item_bytes_));
  count_ = 0;
  blocks_ = blocks_with_neighbours_ = 0;
  return geometry;
}

}  // namespace scalarjit
