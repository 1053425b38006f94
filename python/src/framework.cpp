#include "framework.hpp"

#include <unordered_map>
#include <utility>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/immortal.hpp"

namespace scalarjit::python {
namespace {

/// A tensor with no memory reports its offset from address 0. One that lies below this is asked about that,
/// and nearly all real memory lies above it and saves the call.
constexpr std::uintptr_t suspect_addresses = std::uintptr_t{1} << 40;

const dlpack::Exchange* exchange_in(nb::handle capsule) {
  constexpr const char* name = "dlpack_exchange_api";
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  const auto* exchange = static_cast<const dlpack::Exchange*>(PyCapsule_GetPointer(capsule.ptr(), name));
  while (exchange != nullptr && exchange->major != dlpack::major_version) exchange = exchange->older;
  return exchange != nullptr && exchange->borrow != nullptr ? exchange : nullptr;
}

Framework learn_framework(nb::handle type) {
  const nb::object adapter = frameworks_module().attr("framework_of")(type);
  Framework framework{adapter, exchange_in(nb::getattr(adapter, "exchange")),
                      nb::cast<bool>(adapter.attr("is_immutable"))};
  if (nb::hasattr(adapter, "increment_version")) {
    framework.is_grad_enabled = adapter.attr("is_grad_enabled");
    framework.increment_version = adapter.attr("increment_version");
  }
  return framework;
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

}  // namespace

const Framework& framework_of(nb::handle array) {
  // The GIL guards it.
  auto& known = immortal<std::unordered_map<PyObject*, Framework>>();
  const nb::handle type = array.type();
  if (const auto found = known.find(type.ptr()); found != known.end()) return found->second;
  Framework framework = learn_framework(type);
  // The reference keeps another type from taking this address.
  return known.try_emplace(type.inc_ref().ptr(), std::move(framework)).first->second;
}

bool is_lazy_tensor(nb::handle tensor, const TensorView& view, std::size_t operand, bool is_output) {
  static PyObject* const is_neg = interned("is_neg");
  static PyObject* const is_conj = interned("is_conj");
  static PyObject* const is_zero = interned("_is_zerotensor");
  if (!has_no_memory(tensor, view)) {
    return answers_yes(tensor, is_neg) || (is_complex(view.dtype) && answers_yes(tensor, is_conj));
  }
  if (!answers_yes(tensor, is_zero)) {
    fail(ErrorCode::invalid_argument, "x{} is a {} with no memory of its own", operand,
         Py_TYPE(tensor.ptr())->tp_name);
  }
  if (is_output) {
    fail(ErrorCode::invalid_argument, "x{} is written, but is a zero tensor, which is immutable", operand);
  }
  return true;
}

void check_gradient(const Framework& torch, nb::handle tensor, std::size_t operand) {
  static PyObject* const requires_grad = interned("requires_grad");
  if (checked(PyObject_GetAttr(tensor.ptr(), requires_grad)).is(Py_True) &&
      torch.is_grad_enabled().is(Py_True)) {
    fail(ErrorCode::invalid_argument,
         "x{} is written, but requires a gradient, and scalarjit has no backward pass; call it under "
         "torch.no_grad() or on a detached tensor",
         operand);
  }
}

}  // namespace scalarjit::python
