#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "framework.hpp"
#include "lending.hpp"
#include "scalarjit/options.hpp"
#include "torch.hpp"

namespace scalarjit::python {

/// Reads "cuda" or "host".
Device::Kind parse_backend(std::string_view name);

enum class Purpose : std::uint8_t {
  inspect,     ///< Only the layouts and addresses matter.
  run,         ///< A user's call.
  dispatched,  ///< A call from PyTorch's dispatcher, which has dealt with autograd.
};

/// The arrays of one call, seen as TensorViews. Every member needs the GIL.
class Operands {
 public:
  /// Borrows the arrays. With `stream` None it takes the current one of an operand on a GPU, an output first.
  Operands(Span<PyObject*> arrays, Span<OperandKind> kinds, nb::handle stream, Purpose purpose);

  /// Appends an output that was just allocated, of which its framework has nothing to learn.
  void add_result(nb::handle array);
  /// The same where its view is known.
  void add_result(nb::handle array, const TensorView& view);

  [[nodiscard]] Span<TensorView> views() const { return views_; }
  [[nodiscard]] Stream stream() const { return stream_; }
  /// The stream that the operand's framework would use now. None for an operand on the CPU.
  [[nodiscard]] std::optional<Stream> current_stream(std::size_t operand) const;

  /// The first input whose gradient PyTorch would follow.
  [[nodiscard]] std::optional<std::size_t> gradient_input() const { return gradient_input_; }
  /// Warns if there is one, and an output that could have carried its gradient. Returns whether it did.
  bool warn_of_lost_gradient() const;  // NOLINT(modernize-use-nodiscard): not every caller counts.

  /// Whether there is no lazy tensor, and no inference tensor among the outputs.
  [[nodiscard]] bool are_plain() const { return are_plain_; }

  /// Throws unless every operand is in the backend's memory.
  void require(Device::Kind backend) const;

  /// Calls `launch` without the GIL, since it may compile, and then tells the frameworks of the writes.
  template <class Launch>
  void run(const Launch& launch) const {
    {
      const Lender lender = make_lender();
      const nb::gil_scoped_release release;
      launch();
    }
    publish_writes();
  }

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

  [[nodiscard]] Stream default_stream() const;
  [[nodiscard]] Lender make_lender() const;
  bool borrow(std::size_t operand, nb::handle object);
  void take_capsule(std::size_t operand, nb::handle object);
  void take_memory(std::size_t operand, nb::handle memory);
  void admit_tensor(std::size_t operand, Autograd& autograd);
  void publish_writes() const;

  Purpose purpose_;
  nb::object given_stream_;  ///< The handle that the caller gave, or None.
  Stream stream_;
  std::vector<Array> arrays_;
  std::vector<TensorView> views_;
  std::optional<std::size_t> gradient_input_;
  bool are_plain_ = true;
};

/// An array's address and layout, with no regard to streams or autograd.
TensorView view_of_array(nb::handle array);

}  // namespace scalarjit::python
