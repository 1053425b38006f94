#pragma once

#include <optional>

#include "compile/nvrtc.hpp"
#include "compile/worker/job.hpp"

// NVRTC holds one lock for a third of each compile, so threads of one process keep only three cores busy. For
// that time it also takes SIGINT and SIGTERM, and ends the process on either. So it runs in processes of its
// own.

namespace scalarjit {

/// Runs the job in an idle worker, or in a new one. Nothing, if Settings::compile_processes is 0 or the
/// system does not let a worker start. Throws if the worker dies over it.
std::optional<NvrtcReply> run_in_worker(const NvrtcInfo& nvrtc, const NvrtcJob& job);

}  // namespace scalarjit
