#pragma once

#include <optional>

#include "cases/case.hpp"
#include "scalarjit/device.hpp"

namespace scalarjit {

/// The values that the case states for an operand. Without any, an integer input that coordinates are made of
/// gets some that are likely to be in range, and distinct ones if it leads a scatter.
std::optional<IndexValues> values_for(const Case& item, const Call& call, std::size_t operand);

/// Gives each of the view's elements a random one of the values.
void fill_with_values(const TensorView& view, IndexValues values, std::uint64_t seed, Stream stream);

}  // namespace scalarjit
