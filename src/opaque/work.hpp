#pragma once

#include <map>

#include "opaque/context.hpp"

namespace scalarjit::opaque {

/// Estimates the instructions of opaque code by counting its operators and calls.
class WorkCounter {
 public:
  explicit WorkCounter(const Context& context);

  [[nodiscard]] double work_of(Range range) const;

 private:
  [[nodiscard]] double work_of(int at) const;

  const Context& context_;
  std::map<int, double> helpers_;  ///< By the first token of each declaration.
};

}  // namespace scalarjit::opaque
