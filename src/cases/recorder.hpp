#pragma once

#include <cstddef>

#include "plan/plan.hpp"

// These add a case to Settings::record_file unless it is there already. Any thread of any process may call
// them, and a file that cannot take the case costs a warning and nothing else.

namespace scalarjit {

inline constexpr std::size_t max_record_bytes = std::size_t{16} << 20;

/// `call` is what make_call gave for these options.
void record_prepared(const Call& call, const Tuning& tuning, const PrepareOptions& options);

/// Direct calls whose plans have the same kernels make one case between them.
void record_direct(const Call& call, const Tuning& tuning, const BoundPlan& plan);

/// So do the items of batches. `alignment` is as in PrepareOptions.
void record_item(const Call& call, const Tuning& tuning, int alignment, std::size_t batch_size,
                 const BoundPlan& plan, const BoundPlan* fallback = nullptr);

}  // namespace scalarjit
