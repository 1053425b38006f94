#pragma once

#include <memory>

#include "capi/translate.hpp"
#include "scalarjit/graph.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "scalarjit/scalarjit.h"

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
struct sj_kernel {
  scalarjit::ScalarKernel value;
};
struct sj_op {
  scalarjit::PreparedOp value;
};
struct sj_graph_op {
  scalarjit::GraphOp value;
};
struct sj_inspection {
  scalarjit::Inspection value;
};
struct sj_buffer {
  std::shared_ptr<void> value;
};
// NOLINTEND(readability-identifier-naming)

namespace scalarjit::capi {

/// The message of this thread's latest failure.
const char* last_error();

/// Keeps the message of the exception that is being handled, and gives its status.
sj_status report_failure() noexcept;

sj_status guarded(const auto& action) noexcept {
  try {
    action();
    return SJ_OK;
  } catch (...) {
    return report_failure();
  }
}

template <class Handle>
sj_status create(Handle** result, const auto& make) {
  return guarded([&] {
    required(result, "the new handle's place") = nullptr;
    *result = new Handle{make()};
  });
}

}  // namespace scalarjit::capi
