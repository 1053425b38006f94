#pragma once

#include <string>
#include <string_view>

namespace scalarjit {

/// A GPU's compute capability, as in 90 for sm_90.
struct Architecture {
  int capability = 90;

  bool operator==(const Architecture&) const = default;
};

/// Reads "sm_90", "sm90", "90" or "9.0".
Architecture parse_architecture(std::string_view text);

/// For example "sm_90".
std::string to_string(Architecture architecture);

}  // namespace scalarjit
