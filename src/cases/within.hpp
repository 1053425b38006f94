#pragma once

#include <string_view>

#include "core/fail.hpp"

namespace scalarjit {

/// Runs `action`, and puts `place` before the message of any Error that it throws.
template <class Action>
auto within(std::string_view place, const Action& action) {
  try {
    return action();
  } catch (const CompileError& error) {
    throw CompileError(fmt::format("{}: {}", place, error.what()), error.log(), error.source(),
                       error.subject());
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", place, error.what()), error.subject());
  }
}

}  // namespace scalarjit
