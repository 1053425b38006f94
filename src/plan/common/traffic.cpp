#include "plan/common/traffic.hpp"

#include <algorithm>
#include <cstdlib>

namespace scalarjit {
namespace {

std::int64_t bytes_without_gap(const Problem::Operand& operand, const Sizes& box, int gap) {
  std::int64_t bytes = operand.size;
  for (const int axis : operand.order) {
    const std::int64_t stride = std::abs(operand.strides[axis]);
    if (stride >= bytes + gap) break;
    bytes += (box[axis] - 1) * stride;
  }
  return bytes;
}

}  // namespace

std::int64_t stretch_bytes(const Problem::Operand& operand, const Sizes& box) {
  return bytes_without_gap(operand, box, sector_bytes);
}

std::int64_t solid_bytes(const Problem::Operand& operand, const Sizes& box) {
  return bytes_without_gap(operand, box, 1);
}

int stretch_alignment(const Problem& problem, const Problem::Operand& operand, const Sizes& tile,
                      std::int64_t bytes, int most) {
  std::int64_t bits = most | (operand.alignment % sector_bytes);
  std::int64_t lowest = operand.origin;
  for (const int axis : operand.order) {
    const std::int64_t stride = operand.strides[axis];
    if (std::abs(stride) >= bytes) {
      bits |= stride;
    } else {
      lowest += std::min<std::int64_t>(0, (tile[axis] - 1) * stride);
      if (tile[axis] < problem.extents[axis]) bits |= tile[axis] * stride;
    }
  }
  bits |= lowest % sector_bytes | (operand.writes ? bytes : 0);
  return static_cast<int>(bits & -bits);
}

double box_bytes(const Problem::Operand& operand, const Sizes& box) {
  double stretch = operand.size;
  double stretches = 1;
  for (const int axis : operand.order) {
    const double stride = real(std::abs(operand.strides[axis]));
    if (stretches == 1 && stride < stretch + sector_bytes) {
      stretch += real(box[axis] - 1) * stride;
    } else {
      stretches *= real(box[axis]);
    }
  }
  return stretch * stretches;
}

double box_traffic(const Problem& problem, const Sizes& box) {
  double bytes = problem.operands.empty() ? real(product_of(box)) : 0;
  for (const Problem::Operand& operand : problem.operands) {
    bytes += box_bytes(operand, box) * operand.share * (operand.reads && operand.writes ? 2 : 1);
  }
  return bytes;
}

double box_count(const Problem& problem, const Sizes& box) {
  double count = 1;
  for (int axis = 0; axis < problem.rank(); ++axis)
    count *= real(divide_up(problem.extents[axis], box[axis]));
  return count;
}

Sizes patch_box(const Problem& problem, Sizes tile, const Sizes& patch) {
  for (std::size_t axis = 0; axis < patch.size(); ++axis)
    tile[axis] = std::min(tile[axis] * patch[axis], problem.extents[axis]);
  return tile;
}

bool is_small(const Problem& problem, const Problem::Operand& operand) {
  return operand.bytes < problem.traffic / 50;
}

bool has_gaps(const Problem& problem, const Problem::Operand& operand) {
  const std::int64_t solid = solid_bytes(operand, problem.extents);
  return solid < problem.count() * operand.size &&
         stretch_alignment(problem, operand, problem.extents, solid, sector_bytes) < sector_bytes;
}

int continuing_axis(const Problem& problem, const Problem::Operand& operand, const Sizes& tile) {
  const std::int64_t stretch = stretch_bytes(operand, tile);
  for (const int axis : operand.order) {
    if (std::abs(operand.strides[axis]) >= stretch + sector_bytes) break;
    if (tile[axis] < problem.extents[axis]) return axis;
  }
  return -1;
}

double chance_evicted(const Problem& problem, const Sizes& tile, const Axes& order, int axis) {
  Sizes swept = tile;
  for (auto earlier = order.begin(); earlier != order.end() && *earlier != axis; ++earlier) {
    swept[*earlier] = problem.extents[*earlier];
  }
  const double kept = problem.machine.l2_keeps_bytes;
  return std::clamp((box_traffic(problem, swept) - kept) / (problem.machine.l2_loses_bytes - kept), 0.0, 1.0);
}

double repeated_traffic(const Problem& problem, const Sizes& tile, const Axes& order) {
  double repeated = 0;
  for (const Problem::Operand& operand : problem.operands) {
    double passes = 1;
    for (const int axis : order) {
      if (operand.strides[axis] != 0) continue;
      passes *= 1 + real(divide_up(problem.extents[axis], tile[axis]) - 1) *
                        chance_evicted(problem, tile, order, axis);
    }
    repeated += (passes - 1) * operand.bytes;
  }
  return repeated;
}

}  // namespace scalarjit
