#include "compile/spawn.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace scalarjit {
namespace {

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Spawn::Spawn() {
  posix_spawn_file_actions_init(&actions_);
  posix_spawnattr_init(&attributes_);
}

Spawn::~Spawn() {
  posix_spawn_file_actions_destroy(&actions_);
  posix_spawnattr_destroy(&attributes_);
}

void Spawn::redirect(int file, int number) { posix_spawn_file_actions_adddup2(&actions_, file, number); }

void Spawn::log_to(const std::string& path) {
  posix_spawn_file_actions_addopen(&actions_, STDOUT_FILENO, path.c_str(), O_WRONLY | O_CREAT, 0600);
  redirect(STDOUT_FILENO, STDERR_FILENO);
}

void Spawn::block_signals() {
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigmask(&attributes_, &all);
  posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETSIGMASK);
}

SpawnResult Spawn::run(std::vector<std::string> arguments, std::vector<std::string> environment) const {
  pid_t child = 0;
  SpawnResult result;
  result.error = posix_spawnp(&child, arguments[0].c_str(), &actions_, &attributes_,
                              null_terminated(arguments).data(), null_terminated(environment).data());
  if (result.error == 0) TEMP_FAILURE_RETRY(waitpid(child, &result.status, 0));
  return result;
}

}  // namespace scalarjit
