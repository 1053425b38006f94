#include "support/progress.hpp"

#include <unistd.h>

#include <iostream>

namespace scalarjit {

Progress::Progress(std::string_view label, std::size_t total)
    : label_(label), total_(total), visible_(isatty(STDERR_FILENO) != 0) {
  draw();
}

Progress::~Progress() { erase(); }

void Progress::advance(std::string_view result) {
  const std::lock_guard lock(mutex_);
  erase();
  std::cout << result << std::flush;
  ++done_;
  draw();
}

// The cursor goes back to the line's start, so that a log message overwrites the count.
void Progress::draw() const {
  if (visible_) std::cerr << label_ << ' ' << done_ << '/' << total_ << '\r';
}

void Progress::erase() const {
  if (visible_) std::cerr << "\x1b[K";
}

}  // namespace scalarjit
