#pragma once

#include <string>
#include <string_view>

#include "cases/json_object.hpp"
#include "scalarjit/options.hpp"
#include "scalarjit/scalar.hpp"

// The keys that describe a kernel, in a case and in a saved fusion. Its kinds and scalars are not among them.

namespace scalarjit {

/// Gives the expression.
std::string read_kernel(JsonObject& object, KernelOptions& options);

/// These leave out those that are at their defaults.
void write_kernel(CaseJson& object, std::string_view expression, const KernelOptions& options);
void write_tuning(CaseJson& object, const Tuning& tuning);

/// A number, or a string that parse_scalar reads.
Scalar as_scalar(const CaseJson& value);

}  // namespace scalarjit
