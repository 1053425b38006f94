#pragma once

#include <functional>
#include <optional>
#include <string>

#include "plan/common/problem.hpp"

// Direct calls with changing shapes should share few kernels, whatever the schedule. So a plan is chosen for
// a typical problem, of which there are few, and then made for the real one from no more than the two have in
// common.

namespace scalarjit {

/// What a shared kernel may know of a problem.
enum class Knowledge : std::uint8_t {
  order,      ///< Of its strides, and the extents of the shortest inner axes.
  alignment,  ///< Also whether the other extents, and the strides that follow from them, keep vectors
              ///< aligned.
  channels,   ///< Also each extent that may count channels or heads.
};

/// The problem with the axes that a kernel is not to know marked as varying. Nothing, if it has no such axes.
std::optional<Problem> with_symbolic_extents(Problem problem, Knowledge knowledge);

/// What stands for a symbolic problem, and for all others of about its size.
Problem typical_of(const Problem& symbolic);

/// What `search` gives for a typical problem. It is called only for one that is not among the latest.
std::string remembered_choices(const Problem& typical, const std::function<std::string()>& search);

/// Whether every operand's rows are whole vectors, and start on one. That is the usual case, and in a cache
/// it gains more than the model sees, so such a problem never takes a kernel that does not know it.
bool has_aligned_rows(const Problem& problem);

}  // namespace scalarjit
