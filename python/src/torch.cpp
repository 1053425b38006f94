#include "torch.hpp"

#include <algorithm>

#include "core/dtype.hpp"

namespace scalarjit::python {
namespace {

/// A tensor with no memory reports its offset from address 0. One that lies below this is asked about that,
/// and nearly all real memory lies above it and saves the call.
constexpr std::uintptr_t suspect_addresses = std::uintptr_t{1} << 40;

/// Parts of PyTorch, found once and never released.
struct TorchParts {
  static nb::handle in_core(const char* name) {
    return nb::getattr(nb::module_::import_("torch._C"), name).release();
  }

  nb::handle is_grad_enabled = in_core("is_grad_enabled");
  nb::handle is_inference_mode_enabled = in_core("is_inference_mode_enabled");
  nb::handle increment_version = in_core("_increment_version");
  nb::handle is_jit_tracing = in_core("_is_tracing");
  nb::handle has_function_mode = in_core("_is_torch_function_mode_enabled");
  nb::handle dispatch_modes = in_core("_len_torch_dispatch_stack");
  nb::handle forward_autograd = nb::module_::import_("torch.autograd.forward_ad").release();
};

const TorchParts& torch_parts() {
  // An import may let go of the GIL, and a second thread that waited for a static's guard would hold it.
  static const TorchParts* parts = nullptr;
  if (parts == nullptr) parts = new TorchParts;
  return *parts;
}

bool gives_true(nb::handle function) {
  return PyObject_IsTrue(checked(PyObject_CallNoArgs(function.ptr())).ptr()) == 1;
}

bool answers_yes(nb::handle tensor, PyObject* method) {
  return checked(PyObject_CallMethodNoArgs(tensor.ptr(), method)).is(Py_True);
}

bool has_no_memory(nb::handle tensor, const TensorView& view) {
  const auto address = reinterpret_cast<std::uintptr_t>(view.data);
  return address < suspect_addresses && view.shape.count() > 0 &&
         (address == 0 ||
          address == nb::cast<std::uintptr_t>(tensor.attr("storage_offset")()) * size_of(view.dtype));
}

const Framework* find_torch(Span<PyObject*> arguments) {
  for (PyObject* argument : arguments) {
    if (const Framework& framework = framework_of(argument); framework.is_torch) return &framework;
  }
  return nullptr;
}

/// With a dispatch mode, these are the traces that every tracer leaves. They take a fraction of the time of
/// the exact question.
bool may_be_tracing() {
  return gives_true(torch_parts().has_function_mode) || gives_true(torch_parts().is_jit_tracing);
}

bool is_tracing(const Framework& torch) { return torch.adapter.attr("is_tracing")().is(Py_True); }

}  // namespace

bool is_traced(Span<PyObject*> arguments) {
  const Framework* torch = find_torch(arguments);
  return torch != nullptr && (gives_true(torch_parts().dispatch_modes) || may_be_tracing()) &&
         is_tracing(*torch);
}

bool is_watched(Span<PyObject*> arguments) {
  const Framework* torch = find_torch(arguments);
  return torch != nullptr &&
         (gives_true(torch_parts().dispatch_modes) || (may_be_tracing() && is_tracing(*torch)));
}

bool is_followed(Span<PyObject*> arguments) {
  Autograd autograd;
  return std::ranges::any_of(arguments, [&](PyObject* argument) {
    const Framework& framework = framework_of(argument);
    return framework.is_torch && autograd.follows(framework, argument);
  });
}

bool Autograd::records(nb::handle tensor) {
  static PyObject* const requires_grad = interned("requires_grad");
  if (!is_enabled_) is_enabled_ = gives_true(torch_parts().is_grad_enabled);
  return *is_enabled_ && checked(PyObject_GetAttr(tensor.ptr(), requires_grad)).is(Py_True);
}

bool Autograd::follows(const Framework& torch, nb::handle tensor) {
  static PyObject* const level = interned("_current_level");
  if (records(tensor)) return true;
  if (!has_duals_) {
    has_duals_ = nb::cast<int>(checked(PyObject_GetAttr(torch_parts().forward_autograd.ptr(), level))) >= 0;
  }
  return *has_duals_ && torch.adapter.attr("has_tangent")(tensor).is(Py_True);
}

void Autograd::check_output(const Framework& torch, nb::handle tensor, Argument array) {
  if (!follows(torch, tensor)) return;
  if (!records(tensor)) {
    array.refuse(
        ErrorCode::invalid_argument,
        "is written, but has a tangent, which a write in place would leave as it was; write to a new "
        "tensor");
  }
  array.refuse(
      ErrorCode::invalid_argument,
      "is written, but requires a gradient, and a write in place has no backward pass; make the call "
      "under torch.no_grad() or on a detached tensor");
}

bool is_inference_output(nb::handle tensor, Argument array) {
  static PyObject* const is_inference = interned("is_inference");
  if (!answers_yes(tensor, is_inference)) return false;
  if (gives_true(torch_parts().is_inference_mode_enabled)) return true;
  array.refuse(
      ErrorCode::invalid_argument,
      "is written, but is an inference tensor; make the call under torch.inference_mode(), or on a clone");
}

void increment_versions(nb::handle tensors) { torch_parts().increment_version(tensors); }

bool is_lazy_tensor(nb::handle tensor, const TensorView& view, Argument array, bool is_output) {
  static PyObject* const is_neg = interned("is_neg");
  static PyObject* const is_conj = interned("is_conj");
  static PyObject* const is_zero = interned("_is_zerotensor");
  if (!has_no_memory(tensor, view)) {
    return answers_yes(tensor, is_neg) || (is_complex(view.dtype) && answers_yes(tensor, is_conj));
  }
  if (!answers_yes(tensor, is_zero)) {
    array.refuse(ErrorCode::invalid_argument, "is a {} with no memory of its own",
                 Py_TYPE(tensor.ptr())->tp_name);
  }
  if (is_output) {
    array.refuse(ErrorCode::invalid_argument, "is written, but is a zero tensor, which is immutable");
  }
  return true;
}

}  // namespace scalarjit::python
