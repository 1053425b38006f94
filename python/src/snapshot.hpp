#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "framework.hpp"

namespace scalarjit::python {

/// Where some of PyTorch's tensors lie. Seeing that they still do takes a fraction of the time of making
/// Operands of them, which counts in a batch of thousands.
class Snapshot {
 public:
  /// None unless they are all tensors of one framework that DLPack can borrow.
  static std::optional<Snapshot> of(Span<PyObject*> tensors);

  /// Whether the same tensors lie where they did, and autograd follows none of them.
  [[nodiscard]] bool still_serves(Span<PyObject*> tensors) const;

 private:
  /// Shows `take` the numbers that tell one place from another, for as long as it returns true.
  bool describe(Span<PyObject*> tensors, const auto& take) const;

  const Framework* torch_ = nullptr;
  std::vector<std::int64_t> numbers_;
};

}  // namespace scalarjit::python
