#pragma once

#include <cuda_runtime_api.h>

/// Queues out[k] = 5 * in[count - 1 - k] + 3 as an ordinary kernel of the CUDA runtime.
cudaError_t mirror_with_runtime_kernel(unsigned* out, const unsigned* in, int count, cudaStream_t stream);
