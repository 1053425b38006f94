#include <fmt/format.h>

#include <utility>

#include "core/fail.hpp"

namespace scalarjit {

Error::Error(ErrorCode code, const std::string& message, ErrorSubject subject)
    : std::runtime_error(message),
      code_(code),
      subject_(std::make_shared<ErrorSubject>(std::move(subject))) {}

struct CompileError::Details {
  std::string log;
  std::string source;
};

CompileError::CompileError(const std::string& message, std::string log, std::string source,
                           ErrorSubject subject)
    : Error(ErrorCode::compile, message, std::move(subject)),
      details_(std::make_shared<Details>(Details{std::move(log), std::move(source)})) {}

const std::string& CompileError::log() const noexcept { return details_->log; }

const std::string& CompileError::source() const noexcept { return details_->source; }

void fail_with(ErrorCode code, fmt::string_view format, fmt::format_args arguments,
               std::optional<int> operand) {
  throw Error(code, fmt::vformat(format, arguments), {operand});
}

}  // namespace scalarjit
