#include "bench/floor.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>

namespace scalarjit {
namespace {

constexpr std::int64_t dram_burst_bytes = 64;
/// Enough to put the estimate within about half a percent.
constexpr int sampled_elements = 2000;

/// The distinct places that a view's elements have in its buffer.
class ElementMap {
 public:
  explicit ElementMap(const StridedShape& shape) : lowest_(shape.lowest()) {
    std::vector<Step> steps;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape.extent(axis) > 1 && shape.stride(axis) != 0)
        steps.emplace_back(std::abs(shape.stride(axis)), shape.extent(axis));
    }
    std::ranges::sort(steps);
    for (const auto& [stride, extent] : steps) {
      // Sliding windows revisit places, and together cover one longer axis.
      if (!steps_.empty() && stride % steps_[0].first == 0 && stride / steps_[0].first <= steps_[0].second) {
        steps_[0].second += (extent - 1) * (stride / steps_[0].first);
      } else {
        steps_.emplace(steps_.begin(), stride, extent);
      }
    }
  }

  [[nodiscard]] double count() const {
    double count = 1;
    for (const auto& [stride, extent] : steps_) count *= static_cast<double>(extent);
    return count;
  }

  std::int64_t draw(std::mt19937_64& engine) const {
    std::int64_t place = lowest_;
    for (const auto& [stride, extent] : steps_)
      place += stride * static_cast<std::int64_t>(engine() % extent);
    return place;
  }

  [[nodiscard]] bool holds(std::int64_t place) const {
    place -= lowest_;
    for (const auto& [stride, extent] : steps_)
      place -= std::clamp<std::int64_t>(place / stride, 0, extent - 1) * stride;
    return place == 0;
  }

 private:
  using Step = std::pair<std::int64_t, std::int64_t>;

  std::int64_t lowest_;
  std::vector<Step> steps_;  // Each axis's stride and extent, the longest stride first.
};

/// Each element bears an equal share of its burst.
double burst_traffic(const Layout& layout, OperandKind kind) {
  const ElementMap footprint(layout.shape);
  const std::int64_t places = dram_burst_bytes / size_of(layout.dtype);
  std::mt19937_64 engine;  // NOLINT(*-msc32-c, *-msc51-cpp): a case has one floor.
  double bursts = 0;
  for (int sample = 0; sample < sampled_elements; ++sample) {
    const std::int64_t drawn = footprint.draw(engine);
    const std::int64_t first = drawn - drawn % places;
    int held = 0;
    for (std::int64_t place = first; place < first + places; ++place)
      held += place == drawn || footprint.holds(place) ? 1 : 0;
    bursts += (is_written(kind) && (is_read(kind) || held < places) ? 2.0 : 1.0) / held;
  }
  return bursts / sampled_elements * footprint.count() * dram_burst_bytes;
}

}  // namespace

std::int64_t floor_bytes(const Case& item) {
  const std::vector<OperandKind> kinds = call_of(item).expression->kinds;
  const std::int64_t count = StridedShape::row_major(item.shape).count();
  const std::vector<Layout> contents = buffer_contents(item);
  double total = 0;
  for (std::size_t k = 0; k < kinds.size() && count > 0; ++k) {
    const Layout& layout = contents[k];
    if (layout.shape.count() == 0) continue;
    // Where the expression picks the places, it is taken to pick dense ones.
    total += !is_ordinary(kinds[k])
                 ? static_cast<double>(std::min(count, layout.shape.count()) * size_of(layout.dtype))
                 : burst_traffic(layout, kinds[k]);
  }
  return std::max<std::int64_t>(item.bytes, std::llround(total));
}

}  // namespace scalarjit
