#pragma once

#include <spawn.h>

#include <string>
#include <vector>

namespace scalarjit {

struct SpawnResult {
  /// An errno value, if the program could not be started.
  int error = 0;
  /// As waitpid gives it. Where SIGCHLD is ignored it is always 0, so check the program's output too.
  int status = 0;
};

/// Runs a program with no shell.
class Spawn {
 public:
  Spawn();
  Spawn(const Spawn&) = delete;
  Spawn& operator=(const Spawn&) = delete;
  ~Spawn();

  /// Gives the program our `file` as its `number`.
  void redirect(int file, int number);
  /// Sends its standard output and error to a new file.
  void log_to(const std::string& path);
  /// Keeps a signal to the whole process group, such as Ctrl-C, from ending it.
  void block_signals();

  /// Waits until it has ended.
  [[nodiscard]] SpawnResult run(std::vector<std::string> arguments,
                                std::vector<std::string> environment) const;

 private:
  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
};

}  // namespace scalarjit
