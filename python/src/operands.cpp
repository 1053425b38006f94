#include "operands.hpp"

#include "core/expression.hpp"
#include "core/fail.hpp"

namespace scalarjit::python {
namespace {

Stream stream_at(nb::handle address) {
  return reinterpret_cast<CUstream_st*>(nb::cast<std::uintptr_t>(address));
}

nb::object handle_of_stream(nb::handle stream) {
  if (stream.is_none()) return nb::none();
  static const nb::handle stream_handle = nb::getattr(frameworks_module(), "stream_handle").release();
  return stream_handle(stream);
}

[[noreturn]] void refuse_read_only(std::size_t operand, nb::handle array) {
  fail(ErrorCode::invalid_argument, "x{} is written, but is a read-only {}", operand,
       Py_TYPE(array.ptr())->tp_name);
}

}  // namespace

Device::Kind parse_backend(std::string_view name) {
  if (name == "cuda") return Device::Kind::cuda;
  if (name == "host") return Device::Kind::host;
  fail(ErrorCode::invalid_argument, "unknown backend '{}'; the backends are 'cuda' and 'host'", name);
}

Operands::Operands(Span<PyObject*> arrays, Span<OperandKind> kinds, nb::handle stream, Purpose purpose)
    : purpose_(purpose), given_stream_(handle_of_stream(stream)), views_(arrays.size()) {
  // A capsule is asked for on the call's stream, and that may come from a borrowed operand's device.
  arrays_.reserve(arrays.size());
  for (std::size_t operand = 0; operand < arrays.size(); ++operand) {
    const bool is_output =
        purpose != Purpose::inspect && operand < kinds.size() && is_written(kinds[operand]);
    Array& array = arrays_.emplace_back(Array{arrays[operand], &framework_of(arrays[operand]), is_output});
    if (is_output && array.framework->is_immutable) refuse_read_only(operand, array.object);
    array.is_borrowed = borrow(operand, array.object);
  }
  stream_ = stream.is_none() ? default_stream() : stream_at(given_stream_);
  for (std::size_t operand = 0; operand < arrays.size(); ++operand) {
    if (!arrays_[operand].is_borrowed) take_capsule(operand, arrays[operand]);
    if (arrays_[operand].framework->is_torch() && purpose != Purpose::inspect) admit_tensor(operand);
  }
}

std::optional<Stream> Operands::current_stream(std::size_t operand) const {
  static PyObject* const method = interned("current_stream");
  const Array& array = arrays_[operand];
  if (!array.is_borrowed) {
    const nb::object address = array.framework->adapter.attr(nb::handle(method))(array.object);
    return address.is_none() ? std::nullopt : std::optional(stream_at(address));
  }
  const Device device = views_[operand].device;
  if (device == Device::host()) return std::nullopt;
  void* handle = nullptr;
  if (array.framework->exchange->current_stream(dlpack::DeviceType::cuda, device.index, &handle) != 0) {
    throw nb::python_error();
  }
  return Stream(static_cast<CUstream_st*>(handle));
}

void Operands::require(Device::Kind backend) const {
  for (std::size_t operand = 0; operand < views_.size(); ++operand) {
    const Device device = views_[operand].device;
    if (device.kind == backend) continue;
    if (backend == Device::Kind::host) {
      fail(ErrorCode::invalid_argument, R"(x{} is on {}, but backend="host" takes arrays on the CPU)",
           operand, to_string(device));
    }
    fail(ErrorCode::invalid_argument,
         R"(x{} is on the CPU; move it to the GPU, or pass backend="host" to run on the host backend)",
         operand);
  }
}

Stream Operands::default_stream() const {
  for (const bool outputs : {true, false}) {
    for (std::size_t operand = 0; operand < arrays_.size(); ++operand) {
      if (arrays_[operand].is_output != outputs) continue;
      if (const std::optional<Stream> stream = current_stream(operand)) return *stream;
    }
  }
  return {};
}

bool Operands::borrow(std::size_t operand, nb::handle object) {
  const dlpack::Exchange* exchange = arrays_[operand].framework->exchange;
  if (exchange == nullptr) return false;
  dlpack::Tensor tensor;
  if (exchange->borrow(object.ptr(), &tensor) != 0) {
    PyErr_Clear();  // Asking for a capsule fails too, and says why more clearly.
    return false;
  }
  views_[operand] = dlpack::view_of(tensor, operand);
  return true;
}

void Operands::take_capsule(std::size_t operand, nb::handle object) {
  static PyObject* const method = interned("export");
  Array& array = arrays_[operand];
  const auto stream = reinterpret_cast<std::uintptr_t>(stream_.handle());
  // The capsule is left unconsumed, so it releases the array when it is dropped.
  array.capsule = array.framework->adapter.attr(nb::handle(method))(object, stream, operand);
  PyObject* capsule = array.capsule.ptr();
  const auto contents = [&](const char* name) {
    return PyCapsule_IsValid(capsule, name) != 0 ? PyCapsule_GetPointer(capsule, name) : nullptr;
  };
  const auto* tensor = static_cast<const dlpack::Tensor*>(contents("dltensor"));
  const auto* versioned = static_cast<const dlpack::VersionedTensor*>(contents("dltensor_versioned"));
  if (versioned != nullptr && versioned->major == dlpack::major_version) {
    if (array.is_output && (versioned->flags & dlpack::VersionedTensor::read_only) != 0) {
      refuse_read_only(operand, object);
    }
    tensor = &versioned->tensor;
  }
  if (tensor == nullptr) fail(ErrorCode::type, "x{}'s __dlpack__ gave no capsule of DLPack 0 or 1", operand);
  views_[operand] = dlpack::view_of(*tensor, operand);
}

void Operands::admit_tensor(std::size_t operand) {
  Array& array = arrays_[operand];
  if (array.is_output && purpose_ == Purpose::run) check_gradient(*array.framework, array.object, operand);
  if (!is_lazy_tensor(array.object, views_[operand], operand, array.is_output)) return;
  array.resolved = array.framework->adapter.attr("resolve")(array.object, given_stream_);
  if (!borrow(operand, array.resolved)) take_capsule(operand, array.resolved);
}

void Operands::publish_writes() const {
  for (const Array& array : arrays_) {
    if (!array.is_output || !array.framework->is_torch()) continue;
    if (array.resolved.is_valid()) {
      array.framework->adapter.attr("write_back")(array.object, array.resolved, given_stream_);
    } else if (purpose_ == Purpose::run) {
      array.framework->increment_version(nb::make_tuple(array.object));
    }
  }
}

}  // namespace scalarjit::python
