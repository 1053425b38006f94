#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "scalarjit/device_tensor.hpp"

namespace scalarjit::test {

/// 0, 1, 2, ... from `first` on.
template <class T = std::int32_t>
std::vector<T> counting(std::size_t count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// The position of each of a shape's elements, in row-major order.
inline std::vector<std::int64_t> positions_in(const StridedShape& shape) {
  std::vector<std::int64_t> positions(shape.count(), shape.offset());
  std::int64_t inner = shape.count();
  for (int axis = 0; axis < shape.rank() && inner > 0; ++axis) {
    const std::int64_t extent = shape.extent(axis);
    const std::int64_t stride = shape.stride(axis);
    inner /= extent;
    for (std::int64_t k = 0; k < shape.count(); ++k) positions[k] += k / inner % extent * stride;
  }
  return positions;
}

/// What `target` holds once view `from` of `source` is copied to its view `to`.
template <class T, class From>
std::vector<T> after_copy(std::vector<T> target, const StridedShape& to, const std::vector<From>& source,
                          const StridedShape& from) {
  const std::vector<std::int64_t> written = positions_in(to);
  const std::vector<std::int64_t> read = positions_in(from.broadcast(to.extents()));
  for (std::size_t k = 0; k < written.size(); ++k) target[written[k]] = static_cast<T>(source[read[k]]);
  return target;
}

/// A flat array on a device, which tests lay views over and then read whole, guards and all.
template <class T = std::int32_t>
class Flat {
 public:
  Flat(Device device, const std::vector<T>& values, DType dtype = DType::i32)
      : tensor_(DeviceTensor::empty(device, {std::ssize(values)}, dtype)) {
    write(values);
  }

  operator const TensorView&() const { return tensor_; }
  [[nodiscard]] TensorView as(const StridedShape& shape) const {
    return {data(), tensor_.dtype(), shape, tensor_.device()};
  }
  [[nodiscard]] T* data() const { return static_cast<T*>(tensor_.data()); }

  void write(const std::vector<T>& values) const {
    tensor_.copy_from_host(values.data(), values.size() * sizeof(T));
  }
  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(tensor_.shape().count());
    tensor_.copy_to_host(values.data(), values.size() * sizeof(T));
    return values;
  }

 private:
  DeviceTensor tensor_;
};

using Ints = std::vector<std::int32_t>;

}  // namespace scalarjit::test
