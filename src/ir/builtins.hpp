#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "scalarjit/dtype.hpp"

// The names that a text can use without declaring them. docs/architecture.md says how to add one.

namespace scalarjit::ir {

/// The files of templates/ that define them, each after those that it needs.
enum class Header : std::uint8_t {
  cuda,  ///< None: the compiler has it.
  prelude,
  constants,
  math,
  arithmetic,
  quotient,
  random,
  atomics,
  overload,
  narrow,
  half_intrinsics,
  pairs,
  complex,
  complex_math,
  reducers,  ///< Reductions and scans. Their schedules bring it along.
};

/// How the type of a call follows from those of its arguments.
enum class Result : std::uint8_t {
  unknown,     ///< It is outside the subset, so a statement that names it is opaque.
  nothing,     ///< It is called for its effect.
  constant,    ///< It is no function, but a value of Builtin::type.
  fixed,       ///< Builtin::type.
  given,       ///< The type in angle brackets, or else Builtin::type.
  sum,         ///< That of the arguments' sum.
  signed_sum,  ///< The same, but i64 where the sum would make a signed integer unsigned.
  clamped,     ///< That of `min(max(a, b), c)`.
  remainder,   ///< `signed_sum` if the divisor is signed, and otherwise `sum`.
  real,        ///< `sum`, but f64 for integers.
  part,        ///< `sum`, but real for a complex number.
  complex,     ///< The complex type of `real`.
  wide,        ///< That of the first argument plus an i64.
  total,       ///< `sum`, but 64 bits for an integer.
  element,     ///< That of the indexed operand that it updates.
};

/// What the planner must know of a reduction or a scan.
struct Reducer {
  int merge_work = 1;
  /// The size of its state if that holds floats, and whatever it holds.
  int state_bytes = 4;
  int most_state_bytes = 16;
  bool has_identity = true;  ///< Whether it has a value for an empty group.
  bool finds_position = false;
  bool scans = false;
};

struct Builtin {
  Header header = Header::cuda;
  int work = 1;  ///< Roughly the instructions of one call, in float. For a reduction, those for each term.
  Result result = Result::unknown;
  std::optional<DType> type{};
  bool is_cudas = false;  ///< Whether CUDA has a function of this name, which a helper overloads.
  const Reducer* reducer = nullptr;
};

/// In the units of Builtin::work, and for lack of a better guess.
inline constexpr double work_of_division = 12;
inline constexpr double rounds_of_unknown_loop = 64;

/// Null for any other name. Those that start with `sj_` are for rewrites to call.
const Builtin* find_builtin(std::string_view name);
const Builtin& builtin(std::string_view name);
const Reducer* find_reducer(std::string_view name);

/// The type that one word names, such as `half` or `size_t`.
std::optional<DType> find_type(std::string_view name);

/// Whether the function also takes or gives complex numbers by way of Header::complex_math.
bool has_complex_form(std::string_view name);

/// Whether CUDA C++ has a function of this name, in the table or not.
bool is_cuda_function(std::string_view name);

/// The k of a name such as `xk`.
std::optional<int> number_after(char letter, std::string_view name);

}  // namespace scalarjit::ir
