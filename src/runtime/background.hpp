#pragma once

#include <functional>

// Work that no call waits for. It runs on a few threads that exist only while there is some, and that take no
// signal. A fork waits for the jobs that are running. So does an exit, which drops the rest.

namespace scalarjit {

/// False once many jobs are waiting, or the process is ending.
bool has_background_room();

/// Jobs start in the order given. If one throws, a warning says so.
void run_in_background(std::function<void()> job);

}  // namespace scalarjit
