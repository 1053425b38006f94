// The kernel that stands in for PyTorch's `aten::copy_` under scalarjit.torch.use(). Every copy of the
// program comes through it, so it runs no Python and never takes the GIL.

#include <atomic>
#include <bit>
#include <optional>
#include <utility>

#include "bindings.hpp"
#include "core/dtype.hpp"
#include "core/immortal.hpp"
#include "libtorch.hpp"
#include "runtime/backend.hpp"
#include "runtime/copy_kernel.hpp"
#include "scalarjit/error.hpp"

namespace scalarjit::python {
namespace {

struct CopyOverride {
  /// Set before the kernel is first registered.
  std::optional<Libtorch> torch;
  /// Null while it is not registered. The GIL guards it.
  Libtorch::Library* library = nullptr;
  std::atomic<std::int64_t> min_bytes;
  std::atomic<bool> background_compile;
};

/// PyTorch warns of a lost imaginary part, and its releases disagree on overflow to f8e4m3.
bool converts_as_torch(DType to, DType from) {
  return to == from || (to != DType::f8e4m3 && (is_complex(to) || !is_complex(from)));
}

/// Whether it finds fault with the tensors, for which PyTorch has its own words. Nothing was written then.
bool is_refusal(const Error& error) {
  switch (error.code()) {
    case ErrorCode::invalid_argument:
    case ErrorCode::shape:
    case ErrorCode::type:
    case ErrorCode::alignment:
    case ErrorCode::overlap:
    case ErrorCode::overlap_undecided:
    case ErrorCode::limit: return true;
    default: return false;
  }
}

/// Does nothing and returns false unless scalarjit would do all that PyTorch does, and gain from it.
bool take_copy(const CopyOverride& state, const Libtorch& torch, Libtorch::Tensor* destination,
               Libtorch::Tensor* source) try {
  if (torch.bytes_of(destination) < state.min_bytes) return false;
  const std::optional<TensorView> to = torch.plain_view_of(destination);
  const std::optional<TensorView> from = torch.plain_view_of(source);
  if (!to || !from || to->device != from->device || !converts_as_torch(to->dtype, from->dtype)) return false;
  if (from->shape.rank() == 0) return false;  // A number, which PyTorch converts by other rules.

  const Device device = to->device;
  const Stream stream = torch.current_stream(device);
  const ScalarKernel& kernel = torch_copy_kernel(to->dtype, from->dtype);
  // A graph keeps whichever kernel it captured, so a capture waits for ours.
  if (state.background_compile && !kernel.compile_ahead({*to, *from}) &&
      !backend_for(device).is_capturing(stream)) {
    return false;
  }
  const LenderScope scope(
      {device, [&](std::size_t bytes, Stream /*stream*/) { return torch.lend(device, bytes); }});
  kernel({*to, *from}, {}, stream);
  return true;
} catch (const Error& error) {
  if (is_refusal(error)) return false;
  throw;
}

/// copy_(Tensor(a!) self, Tensor src, bool non_blocking) -> Tensor(a!)
void boxed_copy(std::uint64_t* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
  const CopyOverride& state = immortal<CopyOverride>();
  const Libtorch& torch = *state.torch;  // NOLINT(bugprone-unchecked-optional-access)
  Libtorch::OwnedTensor destination = torch.own(std::bit_cast<Libtorch::Tensor*>(stack[0]));
  const Libtorch::OwnedTensor source = torch.own(std::bit_cast<Libtorch::Tensor*>(stack[1]));
  const bool non_blocking = static_cast<std::uint8_t>(stack[2]) != 0;
  if (!take_copy(state, torch, destination.get(), source.get()))
    torch.copy(destination.get(), source.get(), non_blocking);
  stack[0] = std::bit_cast<std::uint64_t>(destination.release());
}

/// Registers the kernel unless it is, and sets its policy.
void take_over_copies(const char* torch_module, const char* dispatch_key, std::int64_t min_bytes,
                      bool background_compile) {
  auto& state = immortal<CopyOverride>();
  if (!state.torch) state.torch.emplace(torch_module);
  state.min_bytes = min_bytes;
  state.background_compile = background_compile;
  if (state.library == nullptr) state.library = state.torch->replace_copy(dispatch_key, boxed_copy);
}

void give_back_copies() {
  auto& state = immortal<CopyOverride>();
  if (state.torch && state.library != nullptr)
    state.torch->restore_copy(std::exchange(state.library, nullptr));
}

}  // namespace

void bind_override(nb::module_& core) {
  core.def("take_over_copies", take_over_copies);
  core.def("give_back_copies", give_back_copies);
}

}  // namespace scalarjit::python
