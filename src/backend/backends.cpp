#include "backend/cuda/cuda_backend.hpp"
#include "backend/host/host_backend.hpp"

namespace scalarjit {

Backend& backend_for(Device device) {
  return device.kind == Device::Kind::host ? host_backend() : cuda_backend(device);
}

void synchronize(Device device, Stream stream) { backend_for(device).synchronize(stream); }

}  // namespace scalarjit
