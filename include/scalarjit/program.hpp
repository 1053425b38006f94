#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "scalarjit/device.hpp"
#include "scalarjit/export.h"
#include "scalarjit/prepared_op.hpp"
#include "scalarjit/span.hpp"

namespace scalarjit {

struct ProgramOptions {
  /// A promise that every pointer is a multiple of this power of two, which spares each kernel a slower twin.
  int alignment = 0;
};

/// A Fusion compiled for a device: its kernels, its external steps and its memory plan. Copies share it, and
/// any number of threads may run it at once.
///
/// Where a member takes `extents`, they are the value of each dynamic one, in the order declared. The first
/// call with some values plans for them, and may compile.
class SCALARJIT_API Program {
 public:
  /// The pointers are the inputs' and then the outputs'. It checks all arguments before it writes anything.
  /// With no workspace it takes stream-ordered memory.
  void run(const RunArguments& arguments, Stream stream = {}) const;

  [[nodiscard]] Device device() const;
  /// The bytes that its temporaries share.
  [[nodiscard]] std::size_t workspace_size(Span<std::int64_t> extents = {}) const;
  /// Its steps, less the external ones.
  [[nodiscard]] std::size_t kernel_count(Span<std::int64_t> extents = {}) const;
  /// Each step's nodes, text and traffic, and why it ends where it does. With no extents, for their examples.
  /// The wording may change between releases.
  [[nodiscard]] std::string explain(Span<std::int64_t> extents = {}) const;

  struct State;  // Opaque.

 private:
  explicit Program(std::shared_ptr<State> state);

  std::shared_ptr<State> state_;
};

}  // namespace scalarjit
