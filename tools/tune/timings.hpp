#pragma once

#include <string>
#include <vector>

#include "cases/case.hpp"
#include "core/architecture.hpp"

namespace scalarjit {

/// What one architecture made of some plans for one case.
struct CaseTimings {
  struct Timing {
    std::string plan;  ///< As the planner prints it.
    double ratio = 0;  ///< To memcpy.
  };

  Architecture architecture;
  Case item;
  std::vector<Timing> timings{};
};

using Timings = std::vector<CaseTimings>;

/// The entry for a case, which is added if there is none.
CaseTimings& timings_of(Timings& all, Architecture architecture, const Case& item);

/// Each case is a line with the architecture and the case as a case file has it. A line for each timing
/// follows, with the ratio and the plan. So files may be joined end to end.
///
///     sm_90 {"name": "transpose_f32", ...}
///     0.981 tiled tile=64x64 cell=4x4 staged=1 lanes=1,0 blocks=1,0 threads=256
std::string timings_text(const Timings& all);

/// Adds a file's timings. A line that starts with # is a comment.
void read_timings(const std::string& path, Timings& all);

}  // namespace scalarjit
