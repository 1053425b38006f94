#include "libtorch.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <string>

#include "core/fail.hpp"

namespace scalarjit::python {
namespace {

/// PyTorch has rules of its own, or none, for converting the types that are left out.
constexpr const char* torch_type_names[] = {
    "bool",    "uint8",     "uint16",     "uint32",        "uint64",     "int8",
    "int16",   "int32",     "int64",      "bfloat16",      "float16",    "float32",
    "float64", "complex64", "complex128", "float8_e4m3fn", "float8_e5m2"};

/// The symbols of a loaded library, and of those that it depends on.
class Symbols {
 public:
  explicit Symbols(const char* file) : library_(dlopen(file, RTLD_LAZY | RTLD_NOLOAD)) {
    if (library_ == nullptr) fail(ErrorCode::unavailable, "PyTorch's {} is not loaded", file);
  }

  template <class Function>
  void find(Function*& function, const std::string& name) const {
    function = reinterpret_cast<Function*>(dlsym(library_, name.c_str()));
  }

  template <class Function>
  void require(Function*& function, const std::string& name) const {
    find(function, name);
    if (function != nullptr) return;
    fail(ErrorCode::unavailable, "this PyTorch has no {}, so its copies cannot be taken over", name);
  }

  [[nodiscard]] std::int32_t constant(const std::string& name) const {
    std::int32_t (*function)() = nullptr;
    require(function, "aoti_torch_" + name);
    return function();
  }

 private:
  void* library_;
};

/// PyTorch has printed the cause.
void check_torch(std::int32_t status) {
  if (status != 0) fail(ErrorCode::unavailable, "a call to PyTorch's C interface failed");
}

template <class Value>
Value asked(std::int32_t (*getter)(Libtorch::Tensor*, Value*), Libtorch::Tensor* tensor) {
  Value value{};
  check_torch(getter(tensor, &value));
  return value;
}

}  // namespace

Libtorch::Libtorch(const char* module) {
  const Symbols symbols(module);
  symbols.require(open_library_, "aoti_torch_library_init_impl");
  symbols.require(implement_, "aoti_torch_library_impl");
  symbols.require(delete_library_, "aoti_torch_delete_library_object");
  symbols.require(empty_, "aoti_torch_empty_strided");
  symbols.require(delete_tensor_, "aoti_torch_delete_tensor_object");
  symbols.require(element_size_, "aoti_torch_dtype_element_size");
  symbols.find(current_stream_, "aoti_torch_get_current_cuda_stream");
  symbols.require(data_, "aoti_torch_get_data_ptr");
  symbols.require(count_, "aoti_torch_get_numel");
  symbols.require(rank_, "aoti_torch_get_dim");
  symbols.require(extents_, "aoti_torch_get_sizes");
  symbols.require(strides_, "aoti_torch_get_strides");
  symbols.require(type_, "aoti_torch_get_dtype");
  symbols.require(device_type_, "aoti_torch_get_device_type");
  symbols.require(device_index_, "aoti_torch_get_device_index");
  cpu_ = symbols.constant("device_type_cpu");
  cuda_ = symbols.constant("device_type_cuda");
  byte_ = symbols.constant("dtype_uint8");
  for (const std::string name : torch_type_names)
    types_.push_back({symbols.constant("dtype_" + name), parse_dtype(name)});

  symbols.require(copy_, "_ZN2at6native5copy_ERNS_6TensorERKS1_b");
  symbols.require(is_conjugated_, "_ZN2at6native7is_conjERKNS_6TensorE");
  symbols.require(is_negated_, "_ZN2at6native6is_negERKNS_6TensorE");
  symbols.require(is_zero_, "_ZN2at6native14_is_zerotensorERKNS_6TensorE");
  symbols.find(has_names_, "_ZN2at4impl9has_namesEPKN3c1010TensorImplE");
}

Libtorch::Library* Libtorch::replace_copy(const char* dispatch_key, BoxedKernel kernel) const {
  Library* library = nullptr;
  check_torch(open_library_("aten", dispatch_key, "scalarjit.torch.use()", 0, &library));
  const std::int32_t status = implement_(library, "copy_", kernel);
  if (status != 0) delete_library_(library);
  check_torch(status);
  return library;
}

void Libtorch::restore_copy(Library* library) const { check_torch(delete_library_(library)); }

void Libtorch::copy(Tensor* destination, const Tensor* source, bool non_blocking) const {
  copy_(destination, source, non_blocking);
}

std::int64_t Libtorch::bytes_of(Tensor* tensor) const {
  return asked(count_, tensor) * static_cast<std::int64_t>(element_size_(asked(type_, tensor)));
}

std::optional<TensorView> Libtorch::plain_view_of(Tensor* tensor) const {
  const auto type = std::ranges::find(types_, asked(type_, tensor), &Type::code);
  const auto rank = static_cast<std::size_t>(asked(rank_, tensor));
  const std::optional<Device> device = device_of(tensor);
  if (type == types_.end() || rank > max_rank || !device) return std::nullopt;
  if (is_conjugated_(tensor) || is_negated_(tensor) || is_zero_(tensor)) return std::nullopt;
  // A tensor is one pointer, to its implementation.
  if (has_names_ != nullptr && has_names_(*reinterpret_cast<void**>(tensor))) return std::nullopt;
  const StridedShape shape({asked(extents_, tensor), rank}, {asked(strides_, tensor), rank});
  return TensorView{asked(data_, tensor), type->dtype, shape, *device};
}

Stream Libtorch::current_stream(Device device) const {
  CUstream_st* stream = nullptr;
  if (device != Device::host()) check_torch(current_stream_ ? current_stream_(device.index, &stream) : 1);
  return stream;
}

Loan Libtorch::lend(Device device, std::size_t bytes) const {
  const auto extent = static_cast<std::int64_t>(bytes);
  const std::int64_t stride = 1;
  const bool is_host = device == Device::host();
  Tensor* tensor = nullptr;
  if (empty_(1, &extent, &stride, byte_, is_host ? cpu_ : cuda_, is_host ? -1 : device.index, &tensor) != 0)
    return {};
  OwnedTensor owner = own(tensor);
  return {asked(data_, tensor), std::move(owner)};
}

std::optional<Device> Libtorch::device_of(Tensor* tensor) const {
  const std::int32_t type = asked(device_type_, tensor);
  if (type == cpu_) return Device::host();
  if (type == cuda_) return Device::cuda(asked(device_index_, tensor));
  return std::nullopt;
}

}  // namespace scalarjit::python
