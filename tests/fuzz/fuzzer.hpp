#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "scalarjit/error.hpp"

namespace scalarjit::test {

/// Each target defines this. It may refuse its input with an Error, but must not fail in any other way.
void fuzz(std::string_view input);

inline void require(bool property) {
  if (!property) std::abort();
}

}  // namespace scalarjit::test

// NOLINTNEXTLINE(misc-definitions-in-headers): each program includes this once.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    scalarjit::test::fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const scalarjit::Error&) {
    return 0;
  }
  return 0;
}
