#include "runtime_kernel.hpp"

__global__ void mirror(unsigned* out, const unsigned* in, int count) {
  const int k = blockIdx.x * blockDim.x + threadIdx.x;
  if (k < count) out[k] = 5 * in[count - 1 - k] + 3;
}

cudaError_t mirror_with_runtime_kernel(unsigned* out, const unsigned* in, int count, cudaStream_t stream) {
  mirror<<<(count + 255) / 256, 256, 0, stream>>>(out, in, count);
  return cudaGetLastError();
}
