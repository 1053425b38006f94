#include "backend/cpu/cpu_backend.hpp"
#include "backend/cuda/cuda_backend.hpp"
#include "backend/simulator/simulator_backend.hpp"

namespace scalarjit {

Backend& backend_for(Device device) {
  if (device.is_gpu()) return cuda_backend(device);
  return device.kind == Device::Kind::host ? cpu_backend() : simulator_backend();
}

void synchronize(Device device, Stream stream) { backend_for(device).synchronize(stream); }

}  // namespace scalarjit
