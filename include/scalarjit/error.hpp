#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "scalarjit/export.h"

namespace scalarjit {

/// The kind of a failure. The values are stable, and later releases may add to them.
enum class ErrorCode {
  invalid_argument = 1,   ///< A wrong count, a null pointer, an illegal option.
  shape = 2,              ///< Shapes that do not broadcast, or a view that cannot exist.
  type = 3,               ///< An unknown type, or a scalar that its type cannot hold.
  alignment = 4,          ///< A pointer below its element's alignment, or below the promised one.
  overlap = 5,            ///< An output overlaps itself or another output, or overlap was not declared.
  overlap_undecided = 6,  ///< Deciding whether outputs overlap would take too long.
  limit = 7,              ///< Past a documented limit, or past 64 bits.
  compile = 8,            ///< The expression does not compile. Thrown as a CompileError.
  cache_miss = 9,         ///< A kernel is not in the cache, and compiling is turned off.
  unavailable = 10,       ///< No GPU, driver or compiler.
  driver = 11,            ///< A driver or NVRTC call failed.
  out_of_memory = 12,     ///< An allocation failed.
  io = 13,                ///< A file is missing, damaged or cannot be written.
  index = 14,             ///< A kernel met a coordinate that is out of range.
};

/// A character of the user's text. Lines and columns count from 1.
struct TextPlace {
  std::string file;  ///< "expression", "preamble", or the name that an `#include` or a `#line` gave.
  int line = 0;
  int column = 0;
};

/// What an error is about, as far as that is known.
struct ErrorSubject {
  std::optional<int> operand{};
  std::optional<TextPlace> place{};
};

/// What every scalarjit call throws. The message names the cause and what would be accepted.
class SCALARJIT_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message, ErrorSubject subject = {});

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  [[nodiscard]] const ErrorSubject& subject() const noexcept { return *subject_; }

 private:
  ErrorCode code_;
  std::shared_ptr<const ErrorSubject> subject_;  // Shared, so that copying the exception cannot throw.
};

/// The message shows the offending line of the expression or preamble, with a caret.
class SCALARJIT_API CompileError : public Error {
 public:
  CompileError(const std::string& message, std::string log, std::string source, ErrorSubject subject = {});

  /// The compiler's whole output. Empty if the fault was found before compiling.
  [[nodiscard]] const std::string& log() const noexcept;
  /// The text that was rejected.
  [[nodiscard]] const std::string& source() const noexcept;

 private:
  struct Details;
  std::shared_ptr<const Details> details_;
};

}  // namespace scalarjit
