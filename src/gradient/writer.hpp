#pragma once

#include <map>
#include <string>
#include <vector>

#include "gradient/gradient.hpp"
#include "ir/builder.hpp"

namespace scalarjit::gradient {

/// What a formula's letters stand for, and the axes of its reductions and scans.
struct Letters {
  ir::Id g = ir::none;
  ir::Id y = ir::none;
  ir::Id a = ir::none;
  ir::Id b = ir::none;
  ir::Id c = ir::none;
  std::uint32_t axes = 0;
};

/// Builds all the stages of a backward pass as one program, whose first operands are the forward's. Much of
/// it is dead, and each stage is the slice that its roots need.
class Writer : public ir::Builder {
 public:
  explicit Writer(const Request& request);

  ir::Id zero(DType type);
  /// A complex number gives its real part to a real type.
  ir::Id converted(ir::Id value, DType type);
  /// Either may be `none`, which is zero. A product is added by an fma.
  ir::Id plus(ir::Id a, ir::Id b);
  /// An expression in the subset, in which the letters have this type, `T`.
  ir::Id formula(std::string_view text, DType type, const Letters& letters);

  ir::Id collective(ir::Op op, std::string_view name, ir::Id term, std::uint32_t axes,
                    bool is_exclusive = false);
  /// The product of the extents.
  ir::Id count(std::uint32_t axes);
  /// Factors that are the same along the axes leave the sum, where that lets it start in an earlier pass.
  ir::Id sum(ir::Id term, std::uint32_t axes);
  /// Whether the element is the first along all these axes.
  ir::Id is_first(std::uint32_t axes);

  /// The number of the operand that holds the gradient of one of the forward's.
  int gradient_of(int operand, OperandKind kind);
  /// The result of one of the forward's reductions, as an input that varies along `axes`.
  ir::Id saved(ir::Id reduction, std::uint32_t axes);
  /// A place with the same coordinates in that operand.
  ir::Id place_in_gradient(ir::Id place, OperandKind kind);
  /// The value that the element at the other end of these axes has. It varies only within `domain`.
  ir::Id mirrored(ir::Id value, std::uint32_t axes, std::uint32_t domain);
  /// For each element, the sum of the values of those whose `position` is its flat index.
  ir::Id collected(ir::Id value, ir::Id position, std::uint32_t domain);

  /// Ends the last stage, and prints them all.
  [[nodiscard]] std::vector<Stage> stages();

  std::vector<ir::Id> roots;  ///< The outputs and scatters of the last stage.

 private:
  int declare(Parameter parameter, std::uint32_t axes);
  int temporary(int number, DType type, OperandKind kind);
  ir::Id extent(int axis);
  ir::Id read(int operand, std::uint32_t mirrored_axes, std::uint32_t domain);
  [[nodiscard]] Stage print_stage(const std::vector<ir::Id>& own_roots) const;
  [[nodiscard]] Stage print_forward(const Stage& backward) const;

  const Request& request_;
  analysis::CallAxes axes_;
  std::vector<Parameter> parameters_;  ///< One for each operand.
  std::vector<ir::Id> earlier_roots_;  ///< One for each temporary, whose stage it is.
  /// The program's names point into these.
  std::map<std::pair<std::string, DType>, ir::Program> formulas_;
};

/// The call's axes of other extents than 1.
inline std::uint32_t long_axes_of(const Request& request) {
  return request.axes.all() & ~request.axes.of_one;
}

}  // namespace scalarjit::gradient
