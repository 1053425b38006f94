#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

// One compile, and how it travels over a socket. The library and the worker program are both built from this,
// so it needs nothing but the system's libraries.

namespace scalarjit {

struct NvrtcJob {
  /// Where a relative path in the text starts.
  std::string folder;
  std::string file_name;
  std::string text;
  std::vector<std::string> options;
  bool wants_cubin = true;
  std::size_t stack_bytes = 0;
};

struct NvrtcReply {
  /// An nvrtcResult.
  int result = 0;
  /// The cubin or the PTX, or after a failure the log.
  std::string bytes;
};

/// Compiles in this process, with the NVRTC that `library` is the handle of.
NvrtcReply run_nvrtc_job(void* library, const NvrtcJob& job);

/// These give false, or nothing, once the other end is gone.
bool send_job(int socket, const NvrtcJob& job);
bool send_reply(int socket, const NvrtcReply& reply);
std::optional<NvrtcJob> receive_job(int socket);
std::optional<NvrtcReply> receive_reply(int socket);

}  // namespace scalarjit
