#pragma once

// The whole C++ interface.

#include "scalarjit/allocator.hpp"
#include "scalarjit/copy.hpp"
#include "scalarjit/device.hpp"
#include "scalarjit/device_tensor.hpp"
#include "scalarjit/dtype.hpp"
#include "scalarjit/error.hpp"
#include "scalarjit/fusion.hpp"
#include "scalarjit/graph.hpp"
#include "scalarjit/inspection.hpp"
#include "scalarjit/options.hpp"
#include "scalarjit/prepared_op.hpp"
#include "scalarjit/program.hpp"
#include "scalarjit/scalar.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "scalarjit/settings.hpp"
#include "scalarjit/strided_shape.hpp"
#include "scalarjit/tensor_view.hpp"
