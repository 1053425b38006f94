#include "operands.hpp"

#include <nanobind/stl/unique_ptr.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "expression/expression.hpp"

namespace scalarjit::python {
namespace {

Stream stream_at(nb::handle address) {
  return reinterpret_cast<CUstream_st*>(nb::cast<std::uintptr_t>(address));
}

Stream stream_from(nb::handle stream) {
  static nb::handle stream_handle;
  if (!stream_handle.is_valid()) {
    stream_handle = nb::getattr(nb::module_::import_("scalarjit._adapter"), "stream_handle").release();
  }
  return stream_at(stream_handle(stream));
}

/// What a capsule holds. `tensor` is null if it is no capsule of DLPack 0 or 1.
struct Exported {
  const DLTensor* tensor = nullptr;
  std::uint64_t flags = 0;
};

Exported contents_of(nb::handle capsule) {
  const auto named = [&](const char* name) {
    return PyCapsule_IsValid(capsule.ptr(), name) != 0 ? PyCapsule_GetPointer(capsule.ptr(), name) : nullptr;
  };
  const auto* versioned = static_cast<const DLManagedTensorVersioned*>(named("dltensor_versioned"));
  if (versioned != nullptr && versioned->version.major == DLPACK_MAJOR_VERSION)
    return {&versioned->dl_tensor, versioned->flags};
  const auto* plain = static_cast<const DLManagedTensor*>(named("dltensor"));
  return {plain != nullptr ? &plain->dl_tensor : nullptr};
}

bool has_gradients(DType dtype) {
  return dtype != DType::boolean && !is_signed_integer(dtype) && !is_unsigned_integer(dtype);
}

/// A subclass, such as a masked array, needs its adapter.
bool is_plain_numpy(nb::handle array) {
  return std::string_view(Py_TYPE(array.ptr())->tp_name) == "numpy.ndarray";
}

/// What the adapter's export() gives, without the time of a Python function. Null if the array refuses, or
/// misnames its type, as CuPy does with float8_e5m2.
nb::object unordered_capsule(nb::handle array, bool is_on_cpu) {
  static PyObject* const method = interned("__dlpack__");
  static PyObject* const keywords = PyTuple_Pack(2, interned("stream"), interned("max_version"));
  static PyObject* const no_stream = PyLong_FromLong(-1);
  static PyObject* const version = Py_BuildValue("(Ii)", DLPACK_MAJOR_VERSION, 0);
  PyObject* const arguments[] = {array.ptr(), is_on_cpu ? Py_None : no_stream, version};
  const nb::object capsule = nb::steal(PyObject_VectorcallMethod(method, arguments, 1, keywords));
  if (!capsule.is_valid()) PyErr_Clear();
  const DLTensor* tensor = contents_of(capsule).tensor;
  return tensor != nullptr && dlpack::find_dtype(tensor->dtype) ? capsule : nb::object();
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

/// Whether the graph that is being captured would keep what the array's framework allocates for that stream.
bool framework_serves_capture(nb::handle like, DeviceStream captured) {
  const nb::gil_scoped_acquire acquire;
  const auto handle = reinterpret_cast<std::uintptr_t>(captured.stream.handle());
  return framework_of(like).adapter.attr("serves_capture")(like, handle, captured.capture_id()).is(Py_True);
}

[[noreturn]] void refuse_read_only(Argument argument, nb::handle array) {
  argument.refuse(ErrorCode::invalid_argument, "is written, but is a read-only {}",
                  Py_TYPE(array.ptr())->tp_name);
}

}  // namespace

WantedBackend parse_backend(std::string_view name) {
  if (name == "auto") return std::nullopt;
  if (name == "cuda") return Device::Kind::cuda;
  if (name == "host") return Device::Kind::host;
  if (name == "simulator") return Device::Kind::simulator;
  fail(ErrorCode::invalid_argument,
       "unknown backend '{}'; the backends are 'auto', 'cuda', 'host' and 'simulator'", name);
}

Operands::Operands(Span<PyObject*> arrays, Span<OperandKind> kinds, nb::handle stream, Purpose purpose,
                   Labels labels)
    : purpose_(purpose), labels_(std::move(labels)) {
  arrays_.reserve(arrays.size() + 1);  // Most functions add one result.
  views_.reserve(arrays.size() + 1);
  views_.resize(arrays.size());
  // A capsule is asked for on the call's stream, and that may come from a borrowed operand's device.
  for (std::size_t operand = 0; operand < arrays.size(); ++operand) {
    const bool is_output =
        purpose != Purpose::inspect && operand < kinds.size() && is_written(kinds[operand]);
    Array& array = arrays_.emplace_back(Array{arrays[operand], &framework_of(arrays[operand]), is_output});
    if (is_output && array.framework->is_immutable) refuse_read_only(argument(operand), array.object);
    array.is_borrowed = borrow(operand, array.object);
  }
  if (!stream.is_none()) stream_ = stream_from(stream);
  const std::optional<std::size_t> leader = stream.is_none() ? take_default_stream() : std::nullopt;
  for (std::size_t operand = 0; operand < arrays.size(); ++operand) {
    if (!arrays_[operand].is_borrowed) take_capsule(operand, arrays[operand]);
    if (device_ == Device::host()) device_ = views_[operand].device;
  }
  if (purpose == Purpose::inspect) return;
  find_other_streams(leader);
  Autograd autograd;
  for (std::size_t operand = 0; operand < arrays.size(); ++operand) {
    if (arrays_[operand].framework->is_torch) admit_tensor(operand, autograd);
  }
}

void Operands::add_result(nb::handle array) {
  const std::size_t operand = arrays_.size();
  arrays_.push_back({array, &framework_of(array)});
  views_.emplace_back();
  if (!borrow(operand, array)) take_capsule(operand, array);
  if (is_simulated_) views_.back().device = Device::simulator();
}

void Operands::add_result(nb::handle array, const TensorView& view) {
  arrays_.push_back({array, &framework_of(array)});
  views_.push_back(view);
  if (is_simulated_) views_.back().device = Device::simulator();
}

Device Operands::common_device() const {
  const Device device = views_.empty() ? Device::host() : views_[0].device;
  for (std::size_t operand = 0; operand < views_.size(); ++operand) {
    if (views_[operand].device == device) continue;
    argument(operand).refuse(ErrorCode::invalid_argument,
                             "is on {} and {} on {}, but a kernel's operands must share a device",
                             to_string(views_[operand].device), labels_(0).name, to_string(device));
  }
  return device;
}

void Operands::refuse_lost_gradient() const {
  if (!gradient_input_) return;
  for (std::size_t operand = 0; operand < arrays_.size(); ++operand) {
    if (!arrays_[operand].is_output || !has_gradients(views_[operand].dtype)) continue;
    argument(*gradient_input_)
        .refuse(ErrorCode::invalid_argument,
                "requires a gradient or has a tangent, but none flows through a write in place; use a "
                "scalarjit.Function or a copy into a new tensor, or say that none is wanted with detach()");
  }
}

std::optional<Stream> Operands::current_stream(std::size_t operand) const {
  static PyObject* const method = interned("current_stream");
  const Array& array = arrays_[operand];
  if (is_plain_numpy(array.object)) return std::nullopt;
  if (!array.is_borrowed) {
    const nb::object address = array.framework->adapter.attr(nb::handle(method))(array.object);
    return address.is_none() ? std::nullopt : std::optional(stream_at(address));
  }
  const Device device = views_[operand].device;
  if (device == Device::host()) return std::nullopt;
  void* handle = nullptr;
  if (array.framework->exchange->current_work_stream(kDLCUDA, device.index, &handle) != 0) {
    throw nb::python_error();
  }
  return Stream(static_cast<CUstream_st*>(handle));
}

void Operands::require(WantedBackend backend) {
  if (!backend) return;
  is_simulated_ = backend == Device::Kind::simulator;
  for (std::size_t operand = 0; operand < views_.size(); ++operand) {
    Device& device = views_[operand].device;
    if (backend == Device::Kind::cuda && !device.is_gpu()) {
      argument(operand).refuse(ErrorCode::invalid_argument,
                               R"(is on the CPU, but backend="cuda" takes arrays on a GPU)");
    }
    if (backend != Device::Kind::cuda && device.is_gpu()) {
      argument(operand).refuse(ErrorCode::invalid_argument,
                               R"(is on {}, but backend="{}" takes arrays on the CPU)", to_string(device),
                               to_string(Device{*backend}));
    }
    if (is_simulated_) device = Device::simulator();
  }
}

std::optional<std::size_t> Operands::take_default_stream() {
  for (const bool outputs : {true, false}) {
    for (std::size_t operand = 0; operand < arrays_.size(); ++operand) {
      if (arrays_[operand].is_output != outputs) continue;
      if (const std::optional<Stream> stream = current_stream(operand)) {
        stream_ = *stream;
        return operand;
      }
    }
  }
  return std::nullopt;
}

void Operands::find_other_streams(std::optional<std::size_t> leader) {
  std::optional<std::size_t> asked = leader;
  for (std::size_t operand = 0; operand < arrays_.size(); ++operand) {
    const Device device = views_[operand].device;
    const Framework* framework = arrays_[operand].framework;
    if (device == Device::host()) continue;
    // A framework with a pool has one current stream on each GPU. Any other array may have its own.
    needs_holding_ |= !framework->lends_memory;
    if (framework->lends_memory && asked && arrays_[*asked].framework == framework &&
        views_[*asked].device == device) {
      continue;
    }
    asked = operand;
    const std::optional<Stream> stream = current_stream(operand);
    if (!stream) continue;
    const DeviceStream own{device, *stream};
    if (own != work() && std::ranges::find(other_streams_, own) == other_streams_.end())
      other_streams_.push_back(own);
  }

  // A graph cannot wait for a stream outside it. Left to choose, the call goes into the graph.
  const auto captured = std::ranges::find_if(other_streams_, [&](const DeviceStream& other) {
    return other.device == device_ && other.is_capturing();
  });
  if (leader && captured != other_streams_.end() && !work().is_capturing())
    std::swap(stream_, captured->stream);
  if (!other_streams_.empty() && work().is_capturing())
    std::erase_if(other_streams_, [](const DeviceStream& other) { return !other.is_capturing(); });
}

void Operands::follow_other_streams() const {
  for (const DeviceStream& other : other_streams_) Event(other).precede(work());
}

void Operands::precede_other_streams() const {
  if (other_streams_.empty()) return;
  const Event done(work());
  for (const DeviceStream& other : other_streams_) done.precede(other);
}

void Operands::hold_until_done() const {
  // A graph's arrays are its owner's to keep, for as long as it is replayed.
  if (device_ == Device::host() || work().is_capturing()) return;
  nb::list held;
  for (const Array& array : arrays_) {
    held.append(array.object);
    if (array.capsule.is_valid()) held.append(array.capsule);
  }
  nb::module_::import_("scalarjit._holding").attr("hold")(held, std::make_unique<Event>(work(), true));
}

Lender Operands::make_lender() const {
  // A copy between the CPU and a GPU stages on the GPU.
  const bool has_gpu =
      std::ranges::any_of(views_, [](const TensorView& view) { return view.device.is_gpu(); });
  for (std::size_t operand = 0; operand < arrays_.size(); ++operand) {
    const Device device = views_[operand].device;
    if (arrays_[operand].framework->lends_memory && has_gpu == device.is_gpu()) {
      const nb::handle like = arrays_[operand].object;
      return {device, [like](std::size_t bytes, Stream stream) { return lend_array(like, bytes, stream); },
              [like, device](Stream stream) {
                return framework_serves_capture(like, {device, stream});
              }};
    }
  }
  return {Device::host()};
}

bool Operands::borrow(std::size_t operand, nb::handle object) {
  const DLPackExchangeAPI* exchange = arrays_[operand].framework->exchange;
  if (exchange == nullptr) return false;
  DLTensor tensor;
  if (exchange->dltensor_from_py_object_no_sync(object.ptr(), &tensor) != 0) {
    PyErr_Clear();  // Asking for a capsule fails too, and says why more clearly.
    return false;
  }
  views_[operand] = dlpack::view_of(tensor, argument(operand));
  return true;
}

nb::object Operands::exported(std::size_t operand, nb::handle object) const {
  static PyObject* const method = interned("export");
  const auto stream = reinterpret_cast<std::uintptr_t>(stream_.handle());
  try {
    return arrays_[operand].framework->adapter.attr(nb::handle(method))(object, stream);
  } catch (const nb::python_error& error) {
    if (!error.matches(nb::module_::import_("scalarjit._adapter").attr("UnusableArray"))) throw;
    const nb::object reasons = error.value().attr("args");
    argument(operand).refuse(static_cast<ErrorCode>(nb::cast<int>(reasons[0])), "{}",
                             nb::str(reasons[1]).c_str());
  }
}

void Operands::take_capsule(std::size_t operand, nb::handle object) {
  Array& array = arrays_[operand];
  // The capsule is left unconsumed, so it releases the array when it is dropped.
  const bool is_numpy = is_plain_numpy(object);
  array.capsule =
      is_numpy || array.framework->is_unordered ? unordered_capsule(object, is_numpy) : nb::object();
  if (!array.capsule.is_valid()) array.capsule = exported(operand, object);
  PyObject* capsule = array.capsule.ptr();
  if (PyTuple_Check(capsule) && nb::hasattr(capsule, "address")) return take_memory(operand, capsule);
  const auto [tensor, flags] = contents_of(capsule);
  if (tensor == nullptr)
    argument(operand).refuse(ErrorCode::type, "has a __dlpack__ that gave no capsule of DLPack 0 or 1");
  // A write to a copy would be lost.
  if (array.is_output && (flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) != 0)
    refuse_read_only(argument(operand), object);
  views_[operand] = dlpack::view_of(*tensor, argument(operand));
}

void Operands::take_memory(std::size_t operand, nb::handle memory) {
  const Array& array = arrays_[operand];
  if (array.is_output && memory.attr("is_read_only").is(Py_True))
    refuse_read_only(argument(operand), array.object);
  views_[operand] = view_of_memory(memory, argument(operand));
}

void Operands::admit_tensor(std::size_t operand, Autograd& autograd) {
  Array& array = arrays_[operand];
  if (purpose_ == Purpose::run) {
    if (array.is_output) {
      autograd.check_output(*array.framework, array.object, argument(operand));
      if (is_inference_output(array.object, argument(operand))) are_plain_ = false;
    } else if (!gradient_input_ && autograd.follows(*array.framework, array.object)) {
      gradient_input_ = operand;
    }
  }
  if (is_lazy_tensor(array.object, views_[operand], argument(operand), array.is_output))
    resolve_tensor(operand);
}

void Operands::resolve_tensor(std::size_t operand) {
  Array& array = arrays_[operand];
  // PyTorch makes the copy, on its current stream.
  if (work().is_capturing()) {
    const DeviceStream own{views_[operand].device, current_stream(operand).value_or(Stream())};
    if (!own.is_capturing() || !framework_serves_capture(array.object, own)) {
      argument(operand).refuse(
          ErrorCode::invalid_argument,
          "is a conjugated, negated or zero tensor, whose temporary copy only a capture by PyTorch can "
          "keep; pass its clone()");
    }
  }
  are_plain_ = false;
  array.resolved = array.framework->adapter.attr("resolve")(array.object);
  if (!borrow(operand, array.resolved)) take_capsule(operand, array.resolved);
}

void Operands::publish_writes() const {
  nb::object written;
  for (const Array& array : arrays_) {
    if (!array.is_output || !array.framework->is_torch) continue;
    if (array.resolved.is_valid()) {
      array.framework->adapter.attr("write_back")(array.object, array.resolved);
    } else if (purpose_ == Purpose::run) {
      if (!written.is_valid()) written = nb::list();
      nb::borrow<nb::list>(written).append(array.object);
    }
  }
  if (written.is_valid()) increment_versions(written);
}

TensorView view_of_array(nb::handle array, const Labels& labels) {
  return Operands({array.ptr()}, {}, nb::none(), Purpose::inspect, labels).views()[0];
}

}  // namespace scalarjit::python
