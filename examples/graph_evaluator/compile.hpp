#pragma once

#include <scalarjit/scalarjit.hpp>

#include "model.hpp"

namespace example {

namespace sj = scalarjit;

/// Its pointers are the model's inputs and then its result, and its extents are the batch and the length.
sj::Program compile(const Model& model, sj::Device device);

}  // namespace example
