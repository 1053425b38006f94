#include "core/architecture.hpp"

#include <charconv>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace scalarjit {

int most_shared_bytes(Architecture architecture) {
  const int capability = architecture.capability;
  return capability == 90 || capability == 100 || capability == 103 ? 227 * 1024 : usual_shared_bytes;
}

Architecture parse_architecture(std::string_view text) {
  std::string digits = lower_case(text);
  if (digits == "host") return Architecture::cpu();
  if (digits == "simulator") return {};
  for (const std::string_view prefix : {"sm", "compute", "_"}) {
    if (digits.starts_with(prefix)) digits.erase(0, prefix.size());
  }
  // No kernel uses the features that sm_90a or sm_100f add.
  if (digits.ends_with('a') || digits.ends_with('f')) digits.pop_back();
  if (digits.size() >= 3 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);

  int capability = 0;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, capability).ptr != end || capability < 75 || capability > 999) {
    fail(ErrorCode::invalid_argument,
         "unknown architecture '{}'; write one from sm_75 on, such as sm_90, or host", text);
  }
  return {capability};
}

std::string to_string(Architecture architecture) {
  return architecture.is_cpu() ? "host" : "sm_" + std::to_string(architecture.capability);
}

}  // namespace scalarjit
