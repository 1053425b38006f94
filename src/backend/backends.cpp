#include "backend/cuda/cuda_backend.hpp"
#include "backend/simulator/simulator_backend.hpp"

namespace scalarjit {

Backend& backend_for(Device device) { return device.is_gpu() ? cuda_backend(device) : simulator_backend(); }

void synchronize(Device device, Stream stream) { backend_for(device).synchronize(stream); }

}  // namespace scalarjit
