#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "scalarjit/error.hpp"

namespace scalarjit::test {

/// Whether `action` throws an Error with this code, whose message contains `cause`.
template <class Action>
testing::AssertionResult throws(ErrorCode code, std::string_view cause, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code() == code && std::string_view(error.what()).find(cause) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "threw code " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "threw nothing";
}

}  // namespace scalarjit::test

#define EXPECT_ERROR(code, cause, ...) \
  EXPECT_TRUE(::scalarjit::test::throws(::scalarjit::ErrorCode::code, cause, [&] { (void)(__VA_ARGS__); }))
