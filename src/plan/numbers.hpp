#pragma once

#include <array>
#include <span>

#include "plan/spec.hpp"

namespace scalarjit {

/// What it takes to launch a plan's kernel.
struct Binding {
  Problem problem;
  Mapping mapping;
  Sizes caller_extents;
  std::vector<int> dynamic_axes;
  Sizes origins;       ///< For every operand, the bytes from the caller's pointer to the kernel's.
  bool bakes = false;  ///< Whether sizes that cannot change are literals.
  bool wide_counts = false;
  bool wide_offsets = false;

  /// The parameter block at the largest extents, less the pointers and the scalars.
  std::vector<std::byte> parameters;
  std::vector<std::size_t> scalar_offsets;
  std::size_t numbers_offset = 0;
  std::int64_t blocks = 0;
};

/// A size, and whether the kernel must take it as a parameter.
struct Number {
  std::int64_t value;
  bool varies;
};

/// Receives the fields of a kernel, always in the same order.
class FieldSink {
 public:
  virtual void put(Owner owner, std::string_view name, NumberType type, std::span<const Number> numbers,
                   bool is_array) = 0;

 protected:
  ~FieldSink() = default;
};

/// Works out every size that the kernel uses, at the given dynamic extents, which are not 0. Rendering and
/// launching both go through here, so they agree on the parameter block. Returns the number of blocks.
std::int64_t list_fields(const Binding& binding, Span<std::int64_t> dynamic_extents, FieldSink& sink);

}  // namespace scalarjit
