#pragma once

#include "scalarjit/tensor_view.hpp"

// Copies between devices, for views that are checked and not empty. Only whole blocks cross the bus, and
// kernels run only on the stream's device, so the host backend's compiler is never needed.

namespace scalarjit {

/// Copies between host views of one type and shape, a contiguous run at a time, with no kernel.
void move_on_host(const TensorView& destination, const TensorView& source);

/// The stream is on the destination's device.
void pull(const TensorView& destination, const TensorView& source, Stream stream);

/// The destination is on the host, and the stream on the source's device.
void push_to_host(const TensorView& destination, const TensorView& source, Stream stream);

}  // namespace scalarjit
