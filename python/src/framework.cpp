#include "framework.hpp"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

#include "backend/cuda/driver.hpp"
#include "core/immortal.hpp"

namespace scalarjit::python {
namespace {

const DLPackExchangeAPI* exchange_in(nb::handle capsule) {
  constexpr const char* name = "dlpack_exchange_api";
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  const auto* header = static_cast<const DLPackExchangeAPIHeader*>(PyCapsule_GetPointer(capsule.ptr(), name));
  while (header != nullptr && header->version.major != DLPACK_MAJOR_VERSION) header = header->prev_api;
  const auto* exchange = reinterpret_cast<const DLPackExchangeAPI*>(header);
  return exchange != nullptr && exchange->dltensor_from_py_object_no_sync != nullptr ? exchange : nullptr;
}

Framework learn_framework(nb::handle type) {
  const nb::object adapter = nb::module_::import_("scalarjit._frameworks").attr("adapter_of")(type);
  const auto flag = [&](const char* name) { return nb::cast<bool>(adapter.attr(name)); };
  const nb::object unwrap = nb::getattr(adapter, "unwrap", nb::none());
  return {.adapter = adapter,
          .exchange = exchange_in(nb::getattr(adapter, "exchange")),
          .is_immutable = flag("is_immutable"),
          .lends_memory = flag("lends_memory"),
          .is_unordered = flag("is_unordered"),
          .is_torch = flag("is_torch"),
          .is_number = flag("is_number"),
          .unwrap = unwrap.is_none() ? nb::object() : unwrap};
}

/// The CUDA array interface does not say which GPU holds an array.
Device gpu_holding(std::uintptr_t address, Argument array) {
  if (address == 0) return Device::cuda();
  static const DriverCall<PFN_cuPointerGetAttribute_v4000> attribute(cuda_driver().lookup,
                                                                     "cuPointerGetAttribute", 4000);
  int index = 0;
  if (attribute.unchecked(&index, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address) != CUDA_SUCCESS) {
    array.refuse(ErrorCode::invalid_argument, "gives the address {:#x}, which is on no GPU", address);
  }
  return Device::cuda(index);
}

}  // namespace

const Framework& framework_of(nb::handle argument) {
  // The GIL guards it.
  auto& known = immortal<std::unordered_map<PyObject*, Framework>>();
  const nb::handle type = argument.type();
  if (const auto found = known.find(type.ptr()); found != known.end()) return found->second;
  Framework framework = learn_framework(type);
  // The reference keeps another type from taking this address.
  return known.try_emplace(type.inc_ref().ptr(), std::move(framework)).first->second;
}

TensorView view_of_memory(nb::handle memory, Argument array) {
  const auto address = nb::cast<std::uintptr_t>(memory.attr("address"));
  const DType dtype = parse_dtype(nb::cast<std::string_view>(memory.attr("dtype")));
  const auto extents = nb::cast<std::vector<std::int64_t>>(memory.attr("shape"));
  StridedShape shape = StridedShape::row_major(extents);
  if (!memory.attr("strides").is_none()) {
    auto strides = nb::cast<std::vector<std::int64_t>>(memory.attr("strides"));
    for (std::size_t axis = 0; axis < std::min(strides.size(), extents.size()); ++axis) {
      if (extents[axis] > 1 && strides[axis] % size_of(dtype) != 0) {
        array.refuse(ErrorCode::alignment,
                     "has a stride of {} bytes, which is no whole number of {} elements", strides[axis],
                     name_of(dtype));
      }
      strides[axis] /= size_of(dtype);
    }
    shape = StridedShape(extents, strides);
  }
  const Device device =
      nb::cast<bool>(memory.attr("is_on_gpu")) ? gpu_holding(address, array) : Device::host();
  return {std::bit_cast<void*>(address), dtype, shape, device};
}

}  // namespace scalarjit::python
