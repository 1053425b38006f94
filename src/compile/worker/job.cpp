#include "compile/worker/job.hpp"

#include "core/stack.hpp"

#include <dlfcn.h>
#include <nvrtc.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <type_traits>

// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a function's.
#define SCALARJIT_FROM(library, name) reinterpret_cast<decltype(&name)>(dlsym(library, #name))

namespace scalarjit {
namespace {

/// One direction of a socket. After a failure it moves nothing more.
class Wire {
 public:
  Wire(int socket, bool sends) : socket_(socket), sends_(sends) {}

  template <class... Values>
  bool carry(Values&... values) {
    (carry_one(values), ...);
    return is_whole_;
  }

 private:
  void carry_bytes(void* start, std::size_t size) {
    for (auto* bytes = static_cast<char*>(start); is_whole_ && size > 0;) {
      const ssize_t count = TEMP_FAILURE_RETRY(sends_ ? send(socket_, bytes, size, MSG_NOSIGNAL)
                                                      : recv(socket_, bytes, size, 0));
      is_whole_ = count > 0;
      if (!is_whole_) return;
      bytes += count;
      size -= static_cast<std::size_t>(count);
    }
  }

  template <class T>
  void carry_one(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      carry_bytes(&value, sizeof value);
    } else {
      std::size_t size = value.size();
      carry_one(size);
      value.resize(is_whole_ ? size : 0);
      if constexpr (std::is_same_v<T, std::string>) {
        carry_bytes(value.data(), value.size());
      } else {
        for (auto& element : value) carry_one(element);
      }
    }
  }

  int socket_;
  bool sends_;
  bool is_whole_ = true;
};

bool carry_message(Wire wire, NvrtcJob& job) {
  auto& [folder, file_name, text, options, wants_cubin, stack_bytes] = job;
  return wire.carry(folder, file_name, text, options, wants_cubin, stack_bytes);
}

bool carry_message(Wire wire, NvrtcReply& reply) { return wire.carry(reply.result, reply.bytes); }

template <class Message>
bool send_message(int socket, Message message) {
  return carry_message({socket, true}, message);
}

template <class Message>
std::optional<Message> receive_message(int socket) {
  Message message;
  if (!carry_message({socket, false}, message)) return std::nullopt;
  return message;
}

NvrtcReply fetch_output(nvrtcProgram program, decltype(&nvrtcGetPTXSize) get_size,
                        decltype(&nvrtcGetPTX) get_bytes) {
  std::size_t size = 0;
  NvrtcReply reply{get_size(program, &size), {}};
  reply.bytes.resize(size);
  if (reply.result == NVRTC_SUCCESS) reply.result = get_bytes(program, reply.bytes.data());
  return reply;
}

NvrtcReply compile_program(void* library, nvrtcProgram program, const NvrtcJob& job) {
  std::vector<const char*> options;
  options.reserve(job.options.size());
  for (const std::string& option : job.options) options.push_back(option.c_str());
  nvrtcResult result = NVRTC_SUCCESS;
  const bool has_run = run_with_stack(job.stack_bytes, [&] {
    result = SCALARJIT_FROM(library, nvrtcCompileProgram)(program, static_cast<int>(options.size()),
                                                          options.data());
  });
  if (!has_run) {
    return {NVRTC_ERROR_OUT_OF_MEMORY,
            "cannot start a thread with " + std::to_string(job.stack_bytes >> 20U) + " MB of stack"};
  }
  if (result == NVRTC_SUCCESS && job.wants_cubin) {
    return fetch_output(program, SCALARJIT_FROM(library, nvrtcGetCUBINSize),
                        SCALARJIT_FROM(library, nvrtcGetCUBIN));
  }
  NvrtcReply reply = result == NVRTC_SUCCESS
                         ? fetch_output(program, SCALARJIT_FROM(library, nvrtcGetPTXSize),
                                        SCALARJIT_FROM(library, nvrtcGetPTX))
                         : fetch_output(program, SCALARJIT_FROM(library, nvrtcGetProgramLogSize),
                                        SCALARJIT_FROM(library, nvrtcGetProgramLog));
  // The size of a text counts its final zero.
  return {result == NVRTC_SUCCESS ? reply.result : result, reply.bytes.substr(0, reply.bytes.find('\0'))};
}

}  // namespace

NvrtcReply run_nvrtc_job(void* library, const NvrtcJob& job) {
  nvrtcProgram program = nullptr;
  const nvrtcResult result = SCALARJIT_FROM(library, nvrtcCreateProgram)(
      &program, job.text.c_str(), job.file_name.c_str(), 0, nullptr, nullptr);
  if (result != NVRTC_SUCCESS) return {result, {}};
  NvrtcReply reply = compile_program(library, program, job);
  SCALARJIT_FROM(library, nvrtcDestroyProgram)(&program);
  return reply;
}

bool send_job(int socket, const NvrtcJob& job) { return send_message(socket, job); }
bool send_reply(int socket, const NvrtcReply& reply) { return send_message(socket, reply); }
std::optional<NvrtcJob> receive_job(int socket) { return receive_message<NvrtcJob>(socket); }
std::optional<NvrtcReply> receive_reply(int socket) { return receive_message<NvrtcReply>(socket); }

}  // namespace scalarjit
