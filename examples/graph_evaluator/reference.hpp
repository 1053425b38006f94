#pragma once

#include <vector>

#include "model.hpp"

namespace example {

/// A node's elements in row-major order.
using Values = std::vector<double>;

/// Computes a node with plain loops, given the values of those before it.
Values reference(const Model& model, const std::vector<Values>& values, int id, Size size);

}  // namespace example
