#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "scalarjit/device.hpp"
#include "scalarjit/export.h"
#include "scalarjit/options.hpp"
#include "scalarjit/scalar.hpp"
#include "scalarjit/span.hpp"

namespace scalarjit {

/// What changes from one run of a prepared op to the next.
struct RunArguments {
  /// For each operand, the address that its layout's offset counts from.
  Span<void*> pointers{};
  Span<Scalar> scalars{};
  /// The current extent of each dynamic axis, in the order declared.
  Span<std::int64_t> extents{};
  /// At least workspace_size() bytes on the op's device, aligned to 256, for this run alone.
  void* workspace = nullptr;
  /// For each operand whose strides are declared `given`, in that order, one for each axis of its layout.
  Span<std::int64_t> strides{};
};

/// A kernel bound to layouts and a device, compiled and loaded. Copies share it, and any number of threads
/// may run it at once.
class SCALARJIT_API PreparedOp {
 public:
  /// Checks the arguments and launches. It does not compile, allocate, lock or look anything up. Only a
  /// batch allocates, when it is the largest that the calling thread has run.
  void run(const RunArguments& arguments, Stream stream = {}) const;

  [[nodiscard]] Device device() const;
  /// The kind of each pointer's operand, never `automatic`.
  [[nodiscard]] Span<OperandKind> kinds() const;
  /// The bytes that a reduction's partial results need, and that staging the declared overlap may need.
  [[nodiscard]] std::size_t workspace_size() const;

  struct State;  // Opaque.

 private:
  explicit PreparedOp(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

}  // namespace scalarjit
