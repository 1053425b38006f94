#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/allocator.hpp"
#include "scalarjit/tensor_view.hpp"

namespace scalarjit::python {

/// The parts of PyTorch's C++ library that replacing `aten::copy_` takes. They are found at run time, so the
/// module builds without PyTorch and serves any release of it. No member needs the GIL.
class Libtorch {
 public:
  /// An `at::Tensor`, and a `torch::Library`. The C interface's handles point at them.
  struct Tensor;
  struct Library;
  using OwnedTensor = std::unique_ptr<Tensor, std::int32_t (*)(Tensor*)>;
  /// It owns the arguments on the stack, and leaves its results in their place.
  using BoxedKernel = void (*)(std::uint64_t* stack, std::uint64_t arguments, std::uint64_t results);

  /// `module` is the file of `torch._C`, which must be loaded. Throws if a function is missing.
  explicit Libtorch(const char* module);

  [[nodiscard]] Library* replace_copy(const char* dispatch_key, BoxedKernel kernel) const;
  void restore_copy(Library* library) const;
  /// PyTorch's own kernel, whether or not it has been replaced.
  void copy(Tensor* destination, const Tensor* source, bool non_blocking) const;

  [[nodiscard]] OwnedTensor own(Tensor* tensor) const { return {tensor, delete_tensor_}; }
  [[nodiscard]] std::int64_t bytes_of(Tensor* tensor) const;
  /// None unless the tensor is nothing more than its memory, in a type that both libraries convert alike.
  [[nodiscard]] std::optional<TensorView> plain_view_of(Tensor* tensor) const;
  [[nodiscard]] Stream current_stream(Device device) const;
  /// Memory for work on the current stream.
  [[nodiscard]] Loan lend(Device device, std::size_t bytes) const;

 private:
  struct Type {
    std::int32_t code;
    DType dtype;
  };
  template <class Value>
  using Getter = std::int32_t (*)(Tensor*, Value*);
  using Question = bool (*)(const Tensor*);

  [[nodiscard]] std::optional<Device> device_of(Tensor* tensor) const;

  // PyTorch's stable C interface, in which a result other than 0 is a failure.
  std::int32_t (*open_library_)(const char* space, const char* key, const char* file, std::uint32_t line,
                                Library**);
  std::int32_t (*implement_)(Library*, const char* name, BoxedKernel);
  std::int32_t (*delete_library_)(Library*);
  std::int32_t (*empty_)(std::int64_t rank, const std::int64_t* extents, const std::int64_t* strides,
                         std::int32_t type, std::int32_t device_type, std::int32_t device_index, Tensor**);
  std::int32_t (*delete_tensor_)(Tensor*);
  std::size_t (*element_size_)(std::int32_t type);
  std::int32_t (*current_stream_)(std::int32_t device_index, CUstream_st**);  ///< Null without CUDA.
  Getter<void*> data_;
  Getter<std::int64_t> count_, rank_;
  Getter<std::int64_t*> extents_, strides_;
  Getter<std::int32_t> type_, device_type_, device_index_;
  std::int32_t cpu_, cuda_, byte_;
  std::vector<Type> types_;

  // What that interface lacks. A C++ symbol spells out its parameters, so one that changed would not be
  // found.
  Tensor* (*copy_)(Tensor*, const Tensor*, bool);
  Question is_conjugated_, is_negated_, is_zero_;
  bool (*has_names_)(const void* implementation);  ///< Null since PyTorch dropped named tensors.
};

}  // namespace scalarjit::python
