#include "snapshot.hpp"

#include <algorithm>
#include <bit>

#include "torch.hpp"

namespace scalarjit::python {

bool Snapshot::describe(Span<PyObject*> tensors, const auto& take) const {
  return std::ranges::all_of(tensors, [&](PyObject* object) {
    DLTensor tensor;
    if (torch_->exchange->dltensor_from_py_object_no_sync(object, &tensor) != 0) {
      PyErr_Clear();  // Operands fails too, and says why.
      return false;
    }
    // The rank comes before what it counts, so a match never runs past the end.
    return tensor.strides != nullptr && take(reinterpret_cast<std::intptr_t>(tensor.data)) &&
           take(static_cast<std::int64_t>(tensor.byte_offset)) &&
           take(std::bit_cast<std::int32_t>(tensor.dtype)) && take(tensor.ndim) &&
           std::all_of(tensor.shape, tensor.shape + tensor.ndim, take) &&
           std::all_of(tensor.strides, tensor.strides + tensor.ndim, take);
  });
}

std::optional<Snapshot> Snapshot::of(Span<PyObject*> tensors) {
  Snapshot snapshot;
  for (PyObject* tensor : tensors) {
    snapshot.torch_ = &framework_of(tensor);
    if (!snapshot.torch_->is_torch || snapshot.torch_->exchange == nullptr) return std::nullopt;
  }
  const auto keep = [&](std::int64_t number) {
    snapshot.numbers_.push_back(number);
    return true;
  };
  return !tensors.empty() && snapshot.describe(tensors, keep) ? std::optional(snapshot) : std::nullopt;
}

bool Snapshot::still_serves(Span<PyObject*> tensors) const {
  Autograd autograd;
  auto next = numbers_.begin();
  return std::ranges::none_of(tensors, [&](PyObject* tensor) { return autograd.follows(*torch_, tensor); }) &&
         describe(tensors, [&](std::int64_t number) { return number == *next++; });
}

}  // namespace scalarjit::python
