#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "plan/call.hpp"
#include "scalarjit/options.hpp"
#include "scalarjit/scalar.hpp"
#include "scalarjit/tensor_view.hpp"

namespace scalarjit {

/// What `bench` fills an operand with: random integers from 0 up to `below`.
struct IndexValues {
  std::int64_t below = 1;
  bool distinct = false;

  bool operator==(const IndexValues&) const = default;
};

/// One call without its memory: all that it takes to plan, compile or time it.
struct Case {
  std::string name;
  std::string family;
  /// The operation's name, for a peer that cannot run the expression.
  std::string op;

  std::string expression;
  KernelOptions options;
  /// A value for each of options.scalars.
  std::vector<Scalar> scalars;

  std::vector<std::int64_t> shape;
  /// Each offset counts from the start of an aligned buffer of the operand's own.
  std::vector<Layout> operands;
  /// By operand, for those that state them.
  std::map<std::size_t, IndexValues> values;

  /// Whether it is a direct call. If not, it is prepared with these options.
  bool direct = false;
  PrepareOptions prepare;
  /// If not 0, it is one item of a batch of this many. Direct and prepared batches have the same kernels.
  std::size_t batch = 0;

  /// The traffic that its speed is judged by.
  std::int64_t bytes = 0;

  /// As its text calls an operand, whether or not the text has that many.
  [[nodiscard]] std::string name_of(std::size_t operand) const;
};

/// The elements of a view, counting one for each axis of stride 0.
std::int64_t distinct_elements(const StridedShape& shape);

Domain domain_of(const Case& item);

/// The options from which the same kernel can be made again.
KernelOptions options_of(const Expression& expression, const Tuning& tuning, const Domain& domain);

/// The case at its own shape, with kinds inferred and inputs broadcast. Throws if it is not a valid call.
Call call_of(const Case& item);

/// For each operand, the one whose buffer holds it: itself, or the first of those that it interleaves with.
std::vector<std::size_t> buffer_owners(const Case& item);

/// For each operand, all the elements in its buffer. There are none if another's holds it.
std::vector<Layout> buffer_contents(const Case& item);

/// The least traffic in bytes: each distinct input element read once and each output element written once,
/// along with any gaps under 32 bytes between them.
std::int64_t least_traffic(const Case& item);

/// A case of at most `bytes` of traffic, where extents of 2 allow it. Outer axes shrink first, and the order
/// of the strides, steps, flips, broadcasts, padding and misalignment all stay.
Case scaled(Case item, std::int64_t bytes);

}  // namespace scalarjit
