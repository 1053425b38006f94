#pragma once

#include <cstddef>
#include <cstring>
#include <vector>

#include "runtime/backend.hpp"

namespace scalarjit::test {

/// A copy of some bytes on a device, in an allocation of exactly their size, so that sanitizers see strays.
class Buffer {
 public:
  Buffer(Device device, const std::vector<std::byte>& bytes)
      : device_(device), size_(bytes.size()), data_(backend_for(device).allocate(size_, {})) {
    move({data_, bytes.data(), size_}, device, Device::host());
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { backend_for(device_).deallocate(data_, {}); }

  [[nodiscard]] void* data() const { return data_; }

  [[nodiscard]] std::vector<std::byte> bytes() const {
    std::vector<std::byte> bytes(size_);
    move({bytes.data(), data_, size_}, Device::host(), device_);
    return bytes;
  }

 private:
  void move(const DenseCopy& copy, Device to, Device from) const {
    backend_for(device_).transfer(copy, to, from, {});
    backend_for(device_).synchronize({});
  }

  Device device_;
  std::size_t size_;
  void* data_;
};

}  // namespace scalarjit::test
