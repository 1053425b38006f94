#pragma once

#include <string>
#include <string_view>

namespace scalarjit {

/// What codegen hands to a compiler.
struct KernelSource {
  /// The `extern "C"` entry point. It takes one struct by value.
  std::string name;
  /// A second entry point, or none: the kernel that a prepared op runs on odd pointers.
  std::string fallback_name;
  /// One self-contained C++17 file. The user's text follows `#line 1 "preamble"` and `#line 1 "expression"`.
  std::string text;
  bool fast_math = false;
  /// Whether `fast_math` must neither fuse operations nor approximate a division, which the compiler does in
  /// one kernel and not in another.
  bool rounds_alike = false;
  /// Whether the threads of a block meet at barriers.
  bool has_barriers = false;
  /// The blocks that meet too.
  int cluster = 1;
  /// The most shared memory that a launch may ask for, beside what the entry point has of its own.
  int shared_limit = 0;
  int fallback_shared_limit = 0;

  /// The user's own text, for showing a compile error's line.
  std::string expression;
  std::string preamble;
  /// For listing a cache, as in "f16 f32" and "tiled".
  std::string types;
  std::string schedule;
};

/// Codegen puts these before branches of `?:` in the user's text, and diagnostics take them out again. The
/// pairing marker holds the other branch's type, and its bracket closes after the branch.
inline constexpr std::string_view widening_marker = "sj::wide = ";
inline constexpr std::string_view pairing_marker = "(sj::Beside<";
inline constexpr std::string_view pairing_marker_end = ">{}, ";
/// And this, with more up to a dot, before a call for a random number.
inline constexpr std::string_view draws_marker = "sj_draws[";
/// This one follows the name of an operand, up to the next `]`.
inline constexpr std::string_view lookup_marker = "[sj_";

/// The name by which the text's marks know a lookup.
inline std::string row_name(std::size_t lookup) { return "sj_row" + std::to_string(lookup); }

}  // namespace scalarjit
