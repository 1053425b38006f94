#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory_resource>
#include <string_view>
#include <vector>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "scalarjit/options.hpp"
#include "scalarjit/prepared_op.hpp"
#include "scalarjit/scalar.hpp"
#include "scalarjit/scalarjit.h"
#include "scalarjit/tensor_view.hpp"

// From C's structs to the C++ values, refusing what C's types let through.

namespace scalarjit::capi {

/// `name` is the argument's, for the message.
template <class T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail(ErrorCode::invalid_argument, "'{}' must not be null", name);
  return *pointer;
}

template <class T>
Span<T> array_of(const T* items, std::size_t count, std::string_view name) {
  return {count == 0 ? items : &required(items, name), count};
}

DType dtype_from(sj_dtype dtype);
Device device_from(sj_device device);
inline Stream stream_from(void* stream) { return static_cast<CUstream_st*>(stream); }

Layout translate(const sj_layout& layout);
TensorView translate(const sj_tensor& tensor);
Scalar translate(const sj_scalar& scalar);
KernelOptions translate(const sj_kernel_options* options);
PrepareOptions translate(const sj_prepare_options* options);

/// A translated array of operands or scalars, kept on the stack so that a launch does not allocate.
template <class From>
class Translated {
 public:
  using To = decltype(translate(std::declval<From>()));

  /// Only a batch, which has many calls, can need the heap.
  Translated(const From* items, std::size_t count, std::string_view name, std::size_t calls = 1) {
    const std::size_t most = capacity * std::max<std::size_t>(calls, 1);
    if (count > most) fail(ErrorCode::limit, "{} {} are past the limit of {}", count, name, most);
    values_.reserve(count);
    for (const From& item : array_of(items, count, name)) values_.push_back(translate(item));
  }

  operator Span<To>() const { return values_; }

 private:
  static constexpr std::size_t capacity = std::max(max_operands, max_scalars);

  alignas(To) std::array<std::byte, capacity * sizeof(To)> storage_;
  std::pmr::monotonic_buffer_resource arena_{storage_.data(), storage_.size()};
  std::pmr::vector<To> values_{&arena_};
};

/// A run's arguments, with room for their scalars.
class TranslatedRun {
 public:
  explicit TranslatedRun(const sj_run_arguments* arguments)
      : given_(required(arguments, "arguments")),
        scalars_(given_.scalars, given_.scalar_count, "scalars", given_.pointer_count) {}

  operator RunArguments() const {
    return {array_of(given_.pointers, given_.pointer_count, "pointers"), scalars_,
            array_of(given_.extents, given_.extent_count, "extents"), given_.workspace,
            array_of(given_.strides, given_.stride_count, "strides")};
  }

 private:
  const sj_run_arguments& given_;
  Translated<sj_scalar> scalars_;
};

}  // namespace scalarjit::capi
