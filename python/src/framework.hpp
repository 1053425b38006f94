#pragma once

#include "dlpack.hpp"
#include "objects.hpp"

namespace scalarjit::python {

/// What is known of one type of argument: the facts of its scalarjit._adapter.Adapter that calls need often.
struct Framework {
  nb::object adapter;
  /// Null if the type's arrays must come through the adapter's export().
  const DLPackExchangeAPI* exchange = nullptr;
  bool is_immutable = false;
  bool lends_memory = false;
  bool is_unordered = false;
  bool is_torch = false;
  bool is_number = false;
  /// For a number that is a handle inside an object, the function that takes it out.
  nb::object unwrap{};
};

/// Lives until the process ends.
const Framework& framework_of(nb::handle argument);

/// The address and device of a _adapter.Memory, as a view.
TensorView view_of_memory(nb::handle memory, Argument array);

}  // namespace scalarjit::python
