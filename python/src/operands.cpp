#include "operands.hpp"

#include <algorithm>

#include "core/dtype.hpp"
#include "core/expression.hpp"
#include "core/fail.hpp"

namespace scalarjit::python {
namespace {

Stream stream_at(nb::handle address) {
  return reinterpret_cast<CUstream_st*>(nb::cast<std::uintptr_t>(address));
}

nb::object handle_of_stream(nb::handle stream) {
  if (stream.is_none()) return nb::none();
  static nb::handle stream_handle;
  if (!stream_handle.is_valid()) {
    stream_handle = nb::getattr(nb::module_::import_("scalarjit._adapter"), "stream_handle").release();
  }
  return stream_handle(stream);
}

/// The legacy default stream has the handles 0 and 1.
bool is_same_stream(Stream first, Stream second) {
  const auto number = [](Stream stream) {
    return std::max<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(stream.handle()), 1);
  };
  return number(first) == number(second);
}

bool has_gradients(DType dtype) {
  return dtype != DType::boolean && !is_signed_integer(dtype) && !is_unsigned_integer(dtype);
}

/// What the adapter's export() gives, without the time of a Python function. Null if the array refuses.
nb::object unordered_capsule(nb::handle array) {
  static PyObject* const method = interned("__dlpack__");
  static PyObject* const keywords = PyTuple_Pack(2, interned("stream"), interned("max_version"));
  static PyObject* const no_stream = PyLong_FromLong(-1);
  static PyObject* const version = Py_BuildValue("(Ii)", dlpack::major_version, 0);
  PyObject* const arguments[] = {array.ptr(), no_stream, version};
  PyObject* capsule = PyObject_VectorcallMethod(method, arguments, 1, keywords);
  if (capsule == nullptr) PyErr_Clear();
  return nb::steal(capsule);
}

/// An array of the same framework as `like`. The framework's own error for having no room would not be the
/// MemoryError that the manual promises.
Loan lend_array(nb::handle like, std::size_t bytes, Stream stream) {
  const nb::gil_scoped_acquire acquire;
  nb::object array;
  try {
    const auto handle = reinterpret_cast<std::uintptr_t>(stream.handle());
    array = framework_of(like).adapter.attr("scratch")(like, bytes, handle);
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_MemoryError) || error.matches(PyExc_RuntimeError)) return {};
    throw;
  }
  const auto drop = [](PyObject* owner) {
    const nb::gil_scoped_acquire again;
    Py_DECREF(owner);
  };
  return {view_of_array(array).data, {array.release().ptr(), drop}};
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
    : purpose_(purpose), given_stream_(handle_of_stream(stream)) {
  arrays_.reserve(arrays.size() + 1);  // Most functions add one result.
  views_.reserve(arrays.size() + 1);
  views_.resize(arrays.size());
  // A capsule is asked for on the call's stream, and that may come from a borrowed operand's device.
  for (std::size_t operand = 0; operand < arrays.size(); ++operand) {
    const bool is_output =
        purpose != Purpose::inspect && operand < kinds.size() && is_written(kinds[operand]);
    Array& array = arrays_.emplace_back(Array{arrays[operand], &framework_of(arrays[operand]), is_output});
    if (is_output && array.framework->is_immutable) refuse_read_only(operand, array.object);
    array.is_borrowed = borrow(operand, array.object);
  }
  stream_ = stream.is_none() ? default_stream() : stream_at(given_stream_);
  Autograd autograd;
  for (std::size_t operand = 0; operand < arrays.size(); ++operand) {
    if (!arrays_[operand].is_borrowed) take_capsule(operand, arrays[operand]);
    if (arrays_[operand].framework->is_torch && purpose != Purpose::inspect) admit_tensor(operand, autograd);
  }
}

void Operands::add_result(nb::handle array) {
  const std::size_t operand = arrays_.size();
  arrays_.push_back({array, &framework_of(array)});
  views_.emplace_back();
  if (!borrow(operand, array)) take_capsule(operand, array);
}

void Operands::add_result(nb::handle array, const TensorView& view) {
  arrays_.push_back({array, &framework_of(array)});
  views_.push_back(view);
}

bool Operands::warn_of_lost_gradient() const {
  if (!gradient_input_) return false;
  for (std::size_t operand = 0; operand < arrays_.size(); ++operand) {
    if (!arrays_[operand].is_output || !has_gradients(views_[operand].dtype)) continue;
    arrays_[*gradient_input_].framework->adapter.attr("warn_of_lost_gradient")(*gradient_input_);
    return true;
  }
  return false;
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

Lender Operands::make_lender() const {
  // A copy between the CPU and a GPU stages on the GPU.
  const bool has_gpu =
      std::ranges::any_of(views_, [](const TensorView& view) { return view.device != Device::host(); });
  for (std::size_t operand = 0; operand < arrays_.size(); ++operand) {
    const Device device = views_[operand].device;
    if (arrays_[operand].framework->lends_memory && has_gpu == (device != Device::host())) {
      const nb::handle like = arrays_[operand].object;
      return {device, [like](std::size_t bytes, Stream stream) { return lend_array(like, bytes, stream); }};
    }
  }
  return {Device::host(), nullptr};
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
  array.capsule = array.framework->is_unordered ? unordered_capsule(object) : nb::object();
  if (!array.capsule.is_valid()) {
    array.capsule = array.framework->adapter.attr(nb::handle(method))(object, stream, operand);
  }
  PyObject* capsule = array.capsule.ptr();
  if (PyTuple_Check(capsule) && nb::hasattr(capsule, "producer")) return take_memory(operand, capsule);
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

void Operands::take_memory(std::size_t operand, nb::handle memory) {
  const Array& array = arrays_[operand];
  if (array.is_output && memory.attr("is_read_only").is(Py_True)) refuse_read_only(operand, array.object);
  views_[operand] = view_of_memory(memory, operand);
  const nb::object producer = memory.attr("producer");
  if (purpose_ == Purpose::inspect || producer.is_none() || is_same_stream(stream_at(producer), stream_))
    return;
  const Stream waited = stream_at(producer);
  const nb::gil_scoped_release release;
  synchronize(views_[operand].device, waited);
}

void Operands::admit_tensor(std::size_t operand, Autograd& autograd) {
  Array& array = arrays_[operand];
  if (purpose_ == Purpose::run) {
    if (array.is_output) {
      autograd.check_output(array.object, operand);
      if (is_inference_output(array.object, operand)) are_plain_ = false;
    } else if (!gradient_input_ && autograd.follows(*array.framework, array.object)) {
      gradient_input_ = operand;
    }
  }
  if (!is_lazy_tensor(array.object, views_[operand], operand, array.is_output)) return;
  are_plain_ = false;
  array.resolved = array.framework->adapter.attr("resolve")(array.object, given_stream_);
  if (!borrow(operand, array.resolved)) take_capsule(operand, array.resolved);
}

void Operands::publish_writes() const {
  nb::object written;
  for (const Array& array : arrays_) {
    if (!array.is_output || !array.framework->is_torch) continue;
    if (array.resolved.is_valid()) {
      array.framework->adapter.attr("write_back")(array.object, array.resolved, given_stream_);
    } else if (purpose_ == Purpose::run) {
      if (!written.is_valid()) written = nb::list();
      nb::borrow<nb::list>(written).append(array.object);
    }
  }
  if (written.is_valid()) increment_versions(written);
}

TensorView view_of_array(nb::handle array) {
  return Operands({array.ptr()}, {}, nb::none(), Purpose::inspect).views()[0];
}

}  // namespace scalarjit::python
