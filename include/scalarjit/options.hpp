#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scalarjit/dtype.hpp"
#include "scalarjit/export.h"

namespace scalarjit {

/// How an expression uses an operand.
enum class OperandKind : std::uint8_t {
  automatic,    ///< Infer it from the text. Only raw and raw_out are never inferred.
  in,           ///< `*xk` is read.
  out,          ///< `*xk` is always written, and its old value is not seen.
  inout,        ///< `*xk` starts as the old value and is written back.
  raw,          ///< `xk` is a read-only pointer to element 0. Nothing is checked, and strides are ignored.
  raw_out,      ///< The writable form of raw.
  indexed,      ///< `xk(...)` is read at checked coordinates. It keeps its own shape.
  indexed_out,  ///< The writable form of indexed. What is not written keeps its value.
};

/// How a call moves its data.
enum class Schedule : std::uint8_t {
  none,       ///< There is nothing to do.
  memcpy,     ///< One dense copy by the driver.
  direct,     ///< A kernel that works in registers.
  tiled,      ///< A kernel that passes operands through shared memory.
  reduction,  ///< A kernel that combines the elements of each group.
  scan,       ///< A kernel that gives each element the combination of those up to it in its group.
  loops,      ///< The one kernel of the CPU, which takes no other and ignores a Tuning.
};

/// What a kernel on a GPU does about a coordinate that is out of range. The values are stable.
enum class OutOfRange : std::uint8_t {
  stop,    ///< It fails an assertion that names the coordinate. The GPU's context is then of no more use.
  report,  ///< A read gives 0 and a write is dropped. The program must call check_indices() to learn of it.
};

[[nodiscard]] SCALARJIT_API std::string_view name_of(OperandKind kind);
[[nodiscard]] SCALARJIT_API std::string_view name_of(Schedule schedule);
[[nodiscard]] SCALARJIT_API std::string_view name_of(OutOfRange response);

/// Overrides of the planner's choices. An illegal one is an error. They never change a result, apart from the
/// order in which a reduction rounds.
struct Tuning {
  std::optional<Schedule> schedule{};
  /// An extent for each merged axis, as Inspection::extents lists them: the box that a block owns under
  /// `tiled`, or that a thread owns under `direct`.
  std::vector<std::int64_t> tile{};
  /// Threads in a block: a multiple of 32 up to 1024, or 0 for the planner's choice.
  int threads = 0;
  /// Lets the planner first copy inputs into the output's order, where one pass would be much slower. The
  /// copies take a prepared op's workspace, or stream-ordered memory in a direct call.
  bool two_passes = false;
};

/// Stands alone in a list of reduced axes, for every axis of the call.
inline constexpr int all_axes = std::numeric_limits<int>::min();

struct KernelOptions {
  /// The types of s0, s1, ...
  std::vector<DType> scalars{};
  /// Helper functions, placed before the expression.
  std::string preamble{};
  /// The kinds of x0, x1, ... Those left out are inferred.
  std::vector<OperandKind> kinds{};
  /// Allows fused multiply-add and approximate functions, so results may differ between schedules.
  bool fast_math = false;
  // With braces here, GCC 12 at -O3 warns wrongly of unset values wherever options are written in place.
  Tuning tuning = Tuning();
  /// The axes that `reduce_sum` and its like run along. A negative one counts from the end.
  std::vector<int> reduce_axes{};
  /// Makes a group's bits depend on nothing but its own values and the reduced extents, at some cost in
  /// speed.
  bool batch_invariant = false;
  /// On the host the call itself throws, whichever this is.
  OutOfRange out_of_range = OutOfRange::stop;
  /// Names for all the operands and scalars, in place of x0, s0, ... The text and its errors then use these,
  /// and an ordinary operand's name stands for its element, as in `y = a * x`.
  std::vector<std::string> operand_names{};
  std::vector<std::string> scalar_names{};
};

/// An axis of the call's shape whose extent is given at each run. Strides stay as prepared, unless they
/// are declared to vary.
struct DynamicAxis {
  int axis = 0;
  std::int64_t max_extent = 0;
};

/// Where an operand's strides come from at each run. The values are stable.
enum class StrideRule : std::uint8_t {
  dense,  ///< They follow the current extents, without gaps, in the order of the prepared strides.
  given,  ///< The run gives them. Any are right, and those in the prepared order are fast.
};

/// An operand whose strides vary. Its offset stays as prepared.
struct DynamicStrides {
  int operand = 0;
  StrideRule rule = StrideRule::dense;
  /// If not 0, the elements that its memory has from its pointer on. A run that reaches outside them is an
  /// error.
  std::int64_t bound = 0;
};

/// Two operands that may share memory other than as identical views.
struct Overlap {
  int output = 0;
  int input = 0;
};

/// What may vary between the runs of a prepared op. Everything else may be baked into its kernel.
struct PrepareOptions {
  std::vector<DynamicAxis> dynamic{};
  std::vector<Overlap> overlap{};
  /// A promise that every pointer is a multiple of this power of two. With 0 nothing is promised, and an
  /// odd pointer takes a slower kernel.
  int alignment = 0;
  std::vector<DynamicStrides> strides{};
};

}  // namespace scalarjit
