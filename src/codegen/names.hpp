#pragma once

#include <string>

#include "plan/spec.hpp"

namespace scalarjit {

/// A name for profilers, such as "sj_tiled_copy_u16" or "sj_direct_f16_f16_f32".
std::string kernel_name(const KernelSpec& spec);

/// How a kernel reaches an operand, such as "staged, then 16-byte words, reversed".
std::string describe(const Route& route, int element_size);

/// One line on a mapping, with its boxes slowest axis first.
std::string describe(const Mapping& mapping);

}  // namespace scalarjit
