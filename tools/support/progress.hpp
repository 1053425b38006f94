#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>

namespace scalarjit {

/// A line such as "compiling 3/42" on standard error, if that is a terminal. It goes away with the object.
class Progress {
 public:
  Progress(std::string_view label, std::size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Counts one step, after printing its `result` on standard output. Any thread may call it.
  void advance(std::string_view result = {});

 private:
  void draw() const;
  void erase() const;

  std::mutex mutex_;
  std::string label_;
  std::size_t total_;
  std::size_t done_ = 0;
  bool visible_;
};

}  // namespace scalarjit
