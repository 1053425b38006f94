#pragma once

#include <cstddef>
#include <cstdint>

#include "scalarjit/tensor_view.hpp"

// What a consumer needs of the binary interface of DLPack 1.

namespace scalarjit::dlpack {

inline constexpr std::uint32_t major_version = 1;

enum class DeviceType : std::int32_t { cpu = 1, cuda = 2, pinned = 3, managed = 13 };

struct ElementType {
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;

  bool operator==(const ElementType&) const = default;
};

struct Tensor {
  void* data;
  DeviceType device_type;
  std::int32_t device_index;
  std::int32_t rank;
  ElementType type;
  const std::int64_t* extents;
  const std::int64_t* strides;  ///< Null for row-major.
  std::uint64_t byte_offset;
};

/// What a capsule named "dltensor_versioned" holds. One named "dltensor" starts with a Tensor.
struct VersionedTensor {
  static constexpr std::uint64_t read_only = 1;

  std::uint32_t major;
  std::uint32_t minor;
  void* owner;
  void* deleter;
  std::uint64_t flags;
  Tensor tensor;
};

/// What the capsule in a type's `__dlpack_c_exchange_api__` holds. A function that fails returns -1 with a
/// Python error set.
struct Exchange {
  std::uint32_t major;
  std::uint32_t minor;
  const Exchange* older;
  void* allocate;
  void* export_owned;
  void* import_owned;
  /// May be null. The extents and strides are the array's own, so they last only until Python code runs.
  int (*borrow)(void* array, Tensor* tensor);
  int (*current_stream)(DeviceType device_type, std::int32_t device_index, void** stream);
};

/// Throws if scalarjit has no such type or device, naming the operand.
TensorView view_of(const Tensor& tensor, std::size_t operand);

}  // namespace scalarjit::dlpack
