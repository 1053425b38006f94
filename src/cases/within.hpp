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
    throw CompileError(fmt::format("{}: {}", place, error.what()), error.log(), error.source());
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", place, error.what());
  }
}

}  // namespace scalarjit
