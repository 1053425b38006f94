#pragma once

#include <array>
#include <memory>

#include "capi/translate.hpp"
#include "scalarjit/fusion.hpp"
#include "scalarjit/graph.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "scalarjit/scalarjit.h"
#include "scalarjit/scalarjit_fusion.h"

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
struct sj_fusion {
  scalarjit::Fusion value;
};
struct sj_program {
  scalarjit::Program value;
};
struct sj_inspection {
  scalarjit::Inspection value;
};
struct sj_buffer {
  std::shared_ptr<void> value;
};
// NOLINTEND(readability-identifier-naming)

namespace scalarjit::capi {

/// Plain arrays, so that keeping one cannot fail and needs no destructor at a thread's exit.
struct Failure {
  std::array<char, 4096> message{};
  std::array<char, 1024> file{};
  std::int32_t operand = -1;
  sj_text_place place{};  ///< Its file is null if there is none.
};

/// This thread's latest.
const Failure& last_failure();

/// Keeps the exception that is being handled, and gives its status.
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
