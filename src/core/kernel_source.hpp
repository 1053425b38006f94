#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace scalarjit {

/// Where the user wrote what a source has from one byte on.
struct SourceMark {
  std::size_t printed = 0;
  bool in_preamble = false;
  std::size_t written = 0;
};

/// What codegen hands to a compiler.
struct KernelSource {
  /// The `extern "C"` entry point. It takes one struct by value.
  std::string name;
  /// A second entry point, or none: the kernel that a prepared op runs on odd pointers.
  std::string fallback_name;
  /// One self-contained C++17 file. What comes of the user's text follows `#line 1 "statement"`.
  std::string text;
  bool fast_math = false;
  /// Whether `fast_math` must neither fuse operations nor approximate a division, which the compiler does in
  /// one kernel and not in another.
  bool rounds_alike = false;
  /// Whether it may update an indexed or a raw operand atomically.
  bool has_atomics = false;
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
  std::vector<SourceMark> marks;
  /// For listing a cache, as in "f16 f32" and "tiled".
  std::string types;
  std::string schedule;
};

}  // namespace scalarjit
