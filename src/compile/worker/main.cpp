// The program in which NVRTC runs. The library holds its bytes, and starts it with a socket as standard input
// and three arguments: NVRTC's path, its builtins' path and its version. It answers each job twice: with an
// empty reply when it has taken the job, and then with the result.

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <nvrtc.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "compile/worker/job.hpp"

namespace scalarjit {
namespace {

constexpr int job_socket = STDIN_FILENO;

/// Trades an idle worker's memory against starting another, which adds about a third to a compile.
constexpr int idle_milliseconds = 30'000;

/// Whoever waits for the end of one of the program's pipes must not wait for this process too.
void drop_inherited_files() {
  std::vector<int> files;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
    files.push_back(std::stoi(entry.path().filename()));
  for (const int file : files) {
    if (file != job_socket) close(file);
  }
  dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
}

/// Null unless it is the very version that the library found.
void* open_same_nvrtc(const char* path, const std::filesystem::path& builtins, const std::string& version) {
  void* library = dlopen(path, RTLD_LAZY);
  if (library == nullptr) return nullptr;
  if (dlopen(builtins.c_str(), RTLD_LAZY) == nullptr &&
      dlopen(builtins.filename().c_str(), RTLD_LAZY) == nullptr)
    return nullptr;
  int major = 0;
  int minor = 0;
  reinterpret_cast<decltype(&nvrtcVersion)>(dlsym(library, "nvrtcVersion"))(&major, &minor);
  return std::to_string(major) + '.' + std::to_string(minor) == version ? library : nullptr;
}

bool wait_for_socket(short events, int milliseconds) {
  pollfd socket{job_socket, events, 0};
  return TEMP_FAILURE_RETRY(poll(&socket, 1, milliseconds)) > 0;
}

void serve_jobs(void* library) {
  // A compile cannot be interrupted, and must not outlive the program that asked for it.
  std::thread([] {
    wait_for_socket(POLLRDHUP, -1);
    _exit(0);
  }).detach();

  while (wait_for_socket(POLLIN, idle_milliseconds)) {
    const std::optional<NvrtcJob> job = receive_job(job_socket);
    if (!job) return;
    std::error_code unreachable;  // Then the program could not read from it either.
    std::filesystem::current_path(job->folder, unreachable);
    if (!send_reply(job_socket, {}) || !send_reply(job_socket, run_nvrtc_job(library, *job))) return;
  }
}

}  // namespace
}  // namespace scalarjit

int main(int argc, char** argv) try {
  // The first process ends at once, so the program has no child to wait for or to be told about.
  if (argc != 4 || fork() != 0) _exit(0);
  prctl(PR_SET_NAME, "scalarjit-nvrtc");
  scalarjit::drop_inherited_files();
  // Each compile would otherwise give its memory back to the system, and the next fault it in again.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  if (void* library = scalarjit::open_same_nvrtc(argv[1], argv[2], argv[3])) scalarjit::serve_jobs(library);
  _exit(0);
} catch (const std::exception&) {
  _exit(1);
}
