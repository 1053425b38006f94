#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "program/instance.hpp"

namespace scalarjit {

struct [[gnu::visibility("hidden")]] Program::State {
  static Program compile(const program::Description& description, Device device,
                         const ProgramOptions& options);
  static State& of(const Program& program) { return *program.state_; }

  /// It is made if it is not among the latest.
  std::shared_ptr<const program::Instance> instance_for(Span<std::int64_t> extents);

  program::Description description;
  Device device;
  ProgramOptions options;
  std::shared_ptr<const program::Instance> example{};

 private:
  std::mutex mutex_;
  std::map<std::vector<std::int64_t>, std::shared_ptr<const program::Instance>> instances_;
  std::deque<std::vector<std::int64_t>> by_age_;
};

}  // namespace scalarjit
