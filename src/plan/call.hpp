#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "expression/expression.hpp"
#include "scalarjit/dtype.hpp"
#include "scalarjit/strided_shape.hpp"

namespace scalarjit {

/// No plan gains from knowing more of an address than its remainder by this, the size of a DRAM sector.
inline constexpr int useful_alignment = 32;

/// What a kernel states about the elements that its calls range over.
struct Domain {
  /// The call's shape. Without one, the operands give it.
  std::optional<std::vector<std::int64_t>> extents{};
  /// As in KernelOptions.
  std::vector<int> reduce_axes{};
  bool batch_invariant = false;

  bool operator==(const Domain&) const = default;
};

/// A declaration that an operand's strides vary, checked against its call.
struct VaryingStrides : DynamicStrides {
  /// For each axis of the operand's own layout, the call's axis, or -1 where its stride means nothing.
  std::vector<int> call_axes;
  /// The call's axes that it was prepared to move along, fastest first.
  std::vector<int> order;
};

/// A validated call after broadcasting, in the caller's axis order: the planner's input.
struct Call {
  struct Operand {
    DType dtype = DType::f32;
    /// Has the call's extents, unless the operand is raw, indexed or `per_group`.
    StridedShape shape;
    /// What the pointer that the shape's offset counts from is known to be a multiple of, in bytes.
    int alignment = useful_alignment;
    /// Whether it is an output with one value a group. It then has extent 1 and stride 0 on the reduced axes.
    bool per_group = false;
    /// Whether it is an input of a reduction that lacks the reduced axes or has extent 1 there. It then has
    /// memory even if the groups are empty, and if they always are, its shape keeps those extents of 1.
    bool broadcasts_in_group = false;
    /// Bit k is set if the stride along axis k is only a model of what a launch will give. See
    /// plan/strides.hpp.
    std::uint32_t dynamic_stride_axes = 0;
    bool stays_dense = false;  ///< Whether those strides follow from the launch's extents.
    /// If it is `per_group` or `broadcasts_in_group`, the axes along which it has one value. Those are the
    /// reduced ones, unless the call is split.
    std::uint32_t lacked_axes = 0;
    /// Whether it is a sum across groups, which the text adds to. It has stride 0 on the kept axes, and its
    /// memory has a copy for each thread group. See plan/crossed.hpp.
    bool is_partial_sum = false;
  };

  std::shared_ptr<const Expression> expression;
  std::vector<Operand> operands;
  /// A dynamic axis stands at its largest extent.
  std::vector<std::int64_t> extents;
  /// The axes whose extents are given at each launch, in that order.
  std::vector<int> dynamic_axes;

  bool reduces = false;
  /// Bit k is set if axis k is reduced. At rank 0 there is none.
  std::uint32_t reduced_axes = 0;
  bool batch_invariant = false;
  std::uint32_t stated_axes = 0;  ///< The kernel's reduce_axes, which `along` overrides.
  /// Whether no one kernel can run its reductions and scans. `reduced_axes` then has those of any.
  bool is_split = false;

  /// These operands' shapes have room for the largest extents, in the prepared order.
  std::vector<VaryingStrides> varying;

  [[nodiscard]] bool is_reduced(std::size_t axis) const { return (reduced_axes >> axis & 1U) != 0; }
};

}  // namespace scalarjit
