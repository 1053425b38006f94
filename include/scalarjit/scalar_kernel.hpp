#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "scalarjit/device.hpp"
#include "scalarjit/export.h"
#include "scalarjit/inspection.hpp"
#include "scalarjit/options.hpp"
#include "scalarjit/prepared_op.hpp"
#include "scalarjit/scalar.hpp"
#include "scalarjit/span.hpp"
#include "scalarjit/tensor_view.hpp"

namespace scalarjit {

/// The arguments of one of the calls in a batch.
struct BatchItem {
  std::vector<TensorView> operands;
  std::vector<Scalar> scalars{};
};

/// An expression such as `*x0 = *x1 + *x2`, ready to run on operands of any types and layouts.
/// Copies share their state, and every member is thread-safe. A call that throws has written nothing,
/// unless the host backend met a coordinate out of range.
class SCALARJIT_API ScalarKernel {
 public:
  /// Reads the text and compiles nothing.
  explicit ScalarKernel(std::string_view expression, const KernelOptions& options = {});

  /// The same kernel for calls of this shape: inputs broadcast to it, and ordinary outputs must have it. The
  /// two kernels share their text and their plans, so this is cheap enough for each call.
  [[nodiscard]] ScalarKernel with_shape(Span<std::int64_t> extents) const;

  /// The same kernel reducing other axes, which is as cheap.
  [[nodiscard]] ScalarKernel over(Span<int> reduce_axes) const;

  /// A direct call, ordered on `stream`. Shapes are kernel parameters, so many shapes share a kernel.
  void operator()(Span<TensorView> operands, Span<Scalar> scalars = {}, Stream stream = {}) const;

  /// Whether a direct call on such operands has its best kernel ready. If not, that is planned, compiled and
  /// loaded on another thread. It touches no operand, and never waits.
  bool compile_ahead(Span<TensorView> operands) const;  // NOLINT(modernize-use-nodiscard)

  /// Compiles and loads the kernel for these layouts, before any buffer exists.
  [[nodiscard]] PreparedOp prepare(Device device, Span<Layout> layouts,
                                   const PrepareOptions& options = {}) const;

  /// Gives what a direct call of each item would, in few launches. The items have one device and the same
  /// types, and none may write what another reads or writes. `scalars` serve each item that has none.
  void batch(Span<BatchItem> items, Span<Scalar> scalars = {}, Stream stream = {}) const;

  /// The same as one prepared op. A run gives the pointers of one item after another, and the scalars either
  /// likewise or once for all. Dynamic axes apply to every item, and no overlap may be declared.
  [[nodiscard]] PreparedOp prepare_batch(Device device, Span<std::vector<Layout>> items,
                                         const PrepareOptions& options = {}) const;

  /// What prepare() would build for an architecture such as "sm_90". It needs no GPU and compiles nothing.
  [[nodiscard]] Inspection inspect(Span<Layout> layouts, std::string_view architecture,
                                   const PrepareOptions& options = {}) const;
  /// The same for a direct call on aligned buffers.
  [[nodiscard]] Inspection inspect_call(Span<Layout> layouts, std::string_view architecture) const;

  /// Each operand's kind, never `automatic`.
  [[nodiscard]] Span<OperandKind> kinds() const;

  struct State;  // Opaque.

 private:
  std::shared_ptr<State> state_;
};

/// The arguments of one ScalarKernel::prepare.
struct Preparation {
  ScalarKernel kernel;
  std::vector<Layout> layouts{};
  PrepareOptions options{};
};

/// Prepares each, compiling on all cores. If any fail, it throws the error of the first in the list, which
/// starts with its position, as in "op 17: ".
[[nodiscard]] SCALARJIT_API std::vector<PreparedOp> prepare_all(Device device,
                                                                Span<Preparation> preparations);

}  // namespace scalarjit
