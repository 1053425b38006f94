#pragma once

#include <fmt/core.h>

#include <string_view>
#include <vector>

#include "runtime/backend.hpp"
#include "scalarjit/tensor_view.hpp"

namespace scalarjit::test {

/// The parameter block of plain_kernel().
struct PlainParameters {
  void* data = nullptr;
  int value = 0;
};

/// A kernel written without codegen. Its body sees `T* data`, `int value`, `T* shared` and the flat `index`.
inline KernelSource plain_kernel(std::string_view body, std::string_view type = "int",
                                 std::string_view preamble = "") {
  KernelSource source;
  source.name = "plain";
  source.text = fmt::format(R"(using T = {};
struct Parameters {{ T* data; int value; }};
template <class U> __device__ void needs_a_member(U u) {{ u.member(); }}
#line 1 "preamble"
{}
#line 6 "plain.cu"
extern "C" __global__ void plain(const __grid_constant__ Parameters parameters) {{
#ifdef SCALARJIT_HOST
  T* shared = reinterpret_cast<T*>(sj_host_shared_memory());
#else
  extern __shared__ T shared[];
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
#endif
  T* data = parameters.data;
  const int value = parameters.value;
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
#line 1 "expression"
{}
}}
)",
                            type, preamble, body);
  source.has_barriers = body.find("__syncthreads") != std::string_view::npos;
  source.expression = body;
  source.preamble = preamble;
  source.types = type;
  source.schedule = "direct";
  return source;
}

inline void launch_plain(Backend& backend, LoadedKernel kernel, Geometry geometry, PlainParameters parameters,
                         Stream stream = {}) {
  geometry.parameter_bytes = sizeof parameters;
  backend.launch({kernel, geometry, reinterpret_cast<const std::byte*>(&parameters)}, stream);
}

/// An array on a device, by way of its backend alone.
template <class T>
class BackendArray {
 public:
  BackendArray(Device device, const std::vector<T>& values)
      : device_(device), size_(values.size()), data_(backend_for(device).allocate(size_ * sizeof(T), {})) {
    write(values);
  }
  BackendArray(const BackendArray&) = delete;
  BackendArray& operator=(const BackendArray&) = delete;
  ~BackendArray() { backend_for(device_).deallocate(data_, {}); }

  [[nodiscard]] T* data() const { return static_cast<T*>(data_); }

  [[nodiscard]] TensorView view(const StridedShape& shape) const requires std::is_same_v<T, int> {
    return {data_, DType::i32, shape, device_};
  }

  void write(const std::vector<T>& values) const {
    backend_for(device_).transfer({data_, values.data(), size_ * sizeof(T)}, device_, Device::host(), {});
    synchronize(device_);
  }

  /// The values once the stream's work is done.
  [[nodiscard]] std::vector<T> read(Stream stream = {}) const {
    std::vector<T> values(size_);
    backend_for(device_).transfer({values.data(), data_, size_ * sizeof(T)}, Device::host(), device_, stream);
    synchronize(device_, stream);
    return values;
  }

 private:
  Device device_;
  std::size_t size_;
  void* data_;
};

}  // namespace scalarjit::test
