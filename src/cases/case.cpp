#include "cases/case.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "plan/broadcast.hpp"
#include "plan/common/problem.hpp"
#include "plan/normalize.hpp"

namespace scalarjit {
namespace {

/// Memory moves in sectors of this size, so skipping less saves nothing.
constexpr std::int64_t free_gap_bytes = 32;

/// The axes that a layout moves along, fastest first.
std::vector<int> moving_axes(const StridedShape& shape) {
  std::vector<int> axes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape.extent(axis) > 1 && shape.stride(axis) != 0) axes.push_back(axis);
  }
  std::ranges::stable_sort(axes, {}, [&](int axis) { return std::abs(shape.stride(axis)); });
  return axes;
}

std::int64_t touched_bytes(const Layout& layout) {
  if (layout.shape.count() == 0) return 0;
  const std::int64_t size = size_of(layout.dtype);
  std::int64_t run = size;
  std::int64_t runs = 1;
  for (const int axis : moving_axes(layout.shape)) {
    const std::int64_t pitch = std::abs(layout.shape.stride(axis)) * size;
    if (runs == 1 && pitch - run < free_gap_bytes) {
      run += (layout.shape.extent(axis) - 1) * pitch;
    } else {
      runs *= layout.shape.extent(axis);
    }
  }
  const std::int64_t span = (layout.shape.highest() - layout.shape.lowest() + 1) * size;
  return runs > span / run ? span : runs * run;
}

/// A long gap becomes a short one of the same alignment.
std::int64_t shortened_gap(std::int64_t gap) { return gap < 128 ? gap : 64 + gap % 64; }

/// The same kind of view, of a smaller buffer, with fewer elements along one axis.
StridedShape with_extent(const StridedShape& shape, int changed, std::int64_t extent) {
  std::vector<std::int64_t> extents(shape.extents().begin(), shape.extents().end());
  std::vector<std::int64_t> strides(shape.strides().begin(), shape.strides().end());
  extents[changed] = extent;

  std::int64_t offset = shortened_gap(shape.lowest());
  std::optional<int> inner;
  for (const int axis : moving_axes(shape)) {
    std::int64_t pitch = std::abs(shape.stride(axis));
    // A pitch is some number of inner rows and a gap, unless the rows overlap like sliding windows.
    if (inner && pitch > std::abs(shape.stride(*inner)) * (shape.extent(*inner) - 1)) {
      const std::int64_t old_row = std::abs(shape.stride(*inner)) * shape.extent(*inner);
      const std::int64_t new_step = std::abs(strides[*inner]);
      const std::int64_t rows = std::max<std::int64_t>(pitch / old_row, 1);
      const std::int64_t gap = pitch - rows * old_row;
      // A stepped row may end short of its last step, but only while that step is as long as it was.
      const bool keeps_gap = gap >= 0 || new_step == std::abs(shape.stride(*inner));
      pitch = rows * new_step * extents[*inner] + (keeps_gap ? shortened_gap(gap) : 0);
    }
    strides[axis] = shape.stride(axis) < 0 ? -pitch : pitch;
    if (strides[axis] < 0) offset += (extents[axis] - 1) * pitch;
    inner = axis;
  }
  return {extents, strides, offset};
}

/// Among the reduced axes or the others, the one that ends the longest runs, even in the operand that runs
/// along it soonest.
std::optional<int> outermost_axis(const Case& item, const Call& call, bool is_reduced) {
  const std::vector<OperandKind>& kinds = call.expression->kinds;
  std::optional<int> outermost;
  std::int64_t longest = 0;
  for (int axis = 0; axis < std::ssize(item.shape); ++axis) {
    if (item.shape[axis] <= 3 || call.is_reduced(axis) != is_reduced) continue;
    std::int64_t run = std::numeric_limits<std::int64_t>::max();
    for (std::size_t k = 0; k < kinds.size(); ++k) {
      const StridedShape& shape = item.operands[k].shape;
      if (!is_ordinary(kinds[k]) || std::ranges::count(shape.strides(), 0) > 0) continue;
      run = std::min(run, std::abs(shape.stride(axis)) * item.shape[axis]);
    }
    if (run > longest) {
      outermost = axis;
      longest = run;
    }
  }
  return outermost;
}

/// At least half of `extent` where possible, with the same low bits, so that odd stays odd and round round.
std::int64_t shrunk_extent(std::int64_t extent, double ratio) {
  const auto wanted = static_cast<std::int64_t>(static_cast<double>(extent) * std::max(ratio, 0.5));
  const std::int64_t unit = wanted >= 128 ? 32 : wanted >= 32 ? 16 : 2;
  const std::int64_t result = std::min(wanted, extent - 1);
  return std::max(result - (unit - (extent - result) % unit) % unit, 2 + extent % 2);
}

}  // namespace

std::string Case::name_of(std::size_t operand) const {
  return operand < options.operand_names.size() ? options.operand_names[operand]
                                                : fmt::format("x{}", operand);
}

std::int64_t distinct_elements(const StridedShape& shape) {
  std::int64_t count = shape.count() == 0 ? 0 : 1;
  for (const int axis : moving_axes(shape)) count *= shape.extent(axis);
  return count;
}

Domain domain_of(const Case& item) {
  return {item.shape, item.options.reduce_axes, item.options.batch_invariant};
}

KernelOptions options_of(const Expression& expression, const Tuning& tuning, const Domain& domain) {
  KernelOptions options{expression.scalars,
                        std::string(expression.preamble),
                        expression.kinds,
                        expression.fast_math,
                        tuning,
                        domain.reduce_axes,
                        domain.batch_invariant,
                        expression.out_of_range};
  if (const ir::Program& program = expression.program; program.is_named) {
    for (const ir::Operand& operand : program.operands) options.operand_names.push_back(operand.name);
    for (const ir::Scalar& scalar : program.scalars) options.scalar_names.push_back(scalar.name);
  }
  return options;
}

Call call_of(const Case& item) {
  return make_call(read_expression(item.expression, item.options), item.operands, {}, domain_of(item));
}

std::vector<std::size_t> buffer_owners(const Case& item) {
  std::vector<std::size_t> owners(item.operands.size());
  std::iota(owners.begin(), owners.end(), 0);
  const Problem problem = normalize(call_of(item));
  for (const Problem::Operand& operand : problem.operands) {
    for (const int slot : operand.slots()) owners[slot] = operand.slot;
  }
  return owners;
}

std::vector<Layout> buffer_contents(const Case& item) {
  const std::vector<std::size_t> owners = buffer_owners(item);
  std::vector<Layout> contents = item.operands;
  for (std::size_t k = 0; k < contents.size(); ++k) {
    StridedShape& shape = contents[k].shape;
    const std::int64_t interleaved = std::ranges::count(owners, k);
    if (interleaved == 1 || shape.rank() == max_rank) continue;
    std::vector<std::int64_t> extents(shape.extents().begin(), shape.extents().end());
    std::vector<std::int64_t> strides(shape.strides().begin(), shape.strides().end());
    extents.push_back(interleaved);
    strides.push_back(1);
    shape = StridedShape(extents, strides, shape.offset());
  }
  return contents;
}

std::int64_t least_traffic(const Case& item) {
  const Call call = call_of(item);
  const std::vector<OperandKind>& kinds = call.expression->kinds;
  const std::int64_t count = StridedShape::row_major(item.shape).count();
  const std::vector<Layout> contents = buffer_contents(item);
  std::int64_t total = 0;
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    std::int64_t bytes = touched_bytes(contents[k]);
    bool goes_both_ways = kinds[k] == OperandKind::inout;
    std::int64_t lookups = 0;
    for (const Lookup& lookup : call.expression->lookups.all) {
      if (std::cmp_not_equal(lookup.operand, k) || !is_indexed(kinds[k])) continue;
      ++lookups;
      goes_both_ways |= lookup.writes && (lookup.reads || lookup.is_atomic);
    }
    if (!is_ordinary(kinds[k]) || (count == 0 && !call.operands[k].per_group)) {
      const std::int64_t each = count * size_of(item.operands[k].dtype);
      bytes = each > bytes / std::max<std::int64_t>(lookups, 1) ? bytes
                                                                : each * std::max<std::int64_t>(lookups, 1);
    }
    if (__builtin_add_overflow(total, goes_both_ways ? 2 * bytes : bytes, &total)) {
      fail(ErrorCode::limit, "the traffic overflows 64 bits");
    }
  }
  return total;
}

Case scaled(Case item, std::int64_t bytes) {
  while (item.bytes > bytes) {
    const Call call = call_of(item);
    const std::vector<OperandKind>& kinds = call.expression->kinds;
    for (std::size_t k = 0; k < kinds.size(); ++k) item.operands[k].shape = call.operands[k].shape;
    // Groups stay whole for as long as there are others to drop.
    std::optional<int> axis = outermost_axis(item, call, false);
    if (!axis) axis = outermost_axis(item, call, true);
    if (!axis) break;
    const double ratio = static_cast<double>(bytes) / static_cast<double>(item.bytes);
    const std::int64_t extent = item.shape[*axis] = shrunk_extent(item.shape[*axis], ratio);
    for (std::size_t k = 0; k < kinds.size(); ++k) {
      if (!is_ordinary(kinds[k]) ||
          (call.operands[k].per_group && has_bit(call.operands[k].lacked_axes, *axis)))
        continue;
      item.operands[k].shape = with_extent(item.operands[k].shape, *axis, extent);
    }
    for (DynamicAxis& dynamic : item.prepare.dynamic) dynamic.max_extent = item.shape.at(dynamic.axis);
    item.bytes = least_traffic(item);
  }
  return item;
}

}  // namespace scalarjit
