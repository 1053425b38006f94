#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "framework.hpp"
#include "runtime/allocator.hpp"
#include "scalarjit/options.hpp"
#include "streams.hpp"
#include "torch.hpp"

namespace scalarjit::python {

/// With none, a call runs where its arrays are.
using WantedBackend = std::optional<Device::Kind>;

/// Reads "auto", "cuda", "host" or "simulator".
WantedBackend parse_backend(std::string_view name);

enum class Purpose : std::uint8_t {
  inspect,     ///< Only the layouts and addresses matter.
  run,         ///< A user's call.
  dispatched,  ///< A call from PyTorch's dispatcher, which has dealt with autograd.
};

/// The arrays of one call, seen as TensorViews. Every member needs the GIL.
class Operands {
 public:
  /// Borrows the arrays. With `stream` None it takes the current one of an operand on a GPU, an output first.
  Operands(Span<PyObject*> arrays, Span<OperandKind> kinds, nb::handle stream, Purpose purpose,
           Labels labels = numbered_operand);

  /// Appends an output that was just allocated, of which its framework has nothing to learn.
  void add_result(nb::handle array);
  /// The same where its view is known.
  void add_result(nb::handle array, const TensorView& view);

  [[nodiscard]] Span<TensorView> views() const { return views_; }
  [[nodiscard]] Stream stream() const { return stream_; }
  [[nodiscard]] Argument argument(std::size_t operand) const { return {labels_, operand}; }

  /// The device of them all, or the host if there are none. Throws if they differ.
  [[nodiscard]] Device common_device() const;

  /// The first input whose gradient PyTorch would follow.
  [[nodiscard]] std::optional<std::size_t> gradient_input() const { return gradient_input_; }
  /// Throws if there is one, and an output that could have carried its gradient.
  void refuse_lost_gradient() const;

  /// Whether there is no lazy tensor, and no inference tensor among the outputs.
  [[nodiscard]] bool are_plain() const { return are_plain_; }

  /// Throws unless every operand is in the backend's memory. The simulator takes the CPU's for its own.
  void require(WantedBackend backend);

  /// Calls `launch` without the GIL, since it may compile, and then tells the frameworks of the writes. Its
  /// work follows what the operands' own streams have now, and precedes what they get later.
  template <class Launch>
  void run(const Launch& launch) const {
    {
      const LenderScope scope(make_lender());
      const nb::gil_scoped_release release;
      follow_other_streams();
      launch();
      precede_other_streams();
    }
    if (needs_holding_) hold_until_done();
    publish_writes();
  }

  /// Keeps the arrays alive until the stream has done the work that it has now. run() does so by itself for
  /// those on a GPU.
  void hold_until_done() const;

 private:
  struct Array {
    nb::handle object;
    const Framework* framework = nullptr;
    bool is_output = false;
    bool is_borrowed = false;
    nb::object capsule{};
    /// A lazy tensor's values, in memory of their own.
    nb::object resolved{};
  };

  /// The stream that the operand's framework would use now. None for an operand on the CPU, or if it does not
  /// say.
  [[nodiscard]] std::optional<Stream> current_stream(std::size_t operand) const;
  /// Sets the stream to that of the first operand that has one, an output first, and returns that operand.
  std::optional<std::size_t> take_default_stream();
  void find_other_streams(std::optional<std::size_t> leader);
  void follow_other_streams() const;
  void precede_other_streams() const;
  [[nodiscard]] DeviceStream work() const { return {device_, stream_}; }
  [[nodiscard]] Lender make_lender() const;
  bool borrow(std::size_t operand, nb::handle object);
  void take_capsule(std::size_t operand, nb::handle object);
  [[nodiscard]] nb::object exported(std::size_t operand, nb::handle object) const;
  void take_memory(std::size_t operand, nb::handle memory);
  void admit_tensor(std::size_t operand, Autograd& autograd);
  void resolve_tensor(std::size_t operand);
  void publish_writes() const;

  Purpose purpose_;
  Labels labels_;
  Stream stream_;
  Device device_ = Device::host();  ///< The stream's: the first GPU among the operands.
  std::vector<DeviceStream> other_streams_;
  /// Whether an operand's owner might reuse its memory without regard to any stream that is known.
  bool needs_holding_ = false;
  std::vector<Array> arrays_;
  std::vector<TensorView> views_;
  std::optional<std::size_t> gradient_input_;
  bool are_plain_ = true;
  bool is_simulated_ = false;
};

/// An array's address and layout, with no regard to streams or autograd.
TensorView view_of_array(nb::handle array, const Labels& labels = numbered_operand);

}  // namespace scalarjit::python
