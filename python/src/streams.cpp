#include "streams.hpp"

#include <algorithm>
#include <cstring>

#include "backend/cuda/context.hpp"
#include "bindings.hpp"
#include "core/immortal.hpp"
#include "runtime/backend.hpp"

namespace scalarjit::python {
namespace {

/// The driver's functions that only this module calls.
struct StreamCalls {
  DriverLookup lookup = cuda_driver().lookup;

  DriverCall<PFN_cuStreamWaitEvent_v3020> wait{lookup, "cuStreamWaitEvent", 3020};
  DriverCall<PFN_cuStreamGetCaptureInfo_v10010> capture_info{lookup, "cuStreamGetCaptureInfo", 10010};
  DriverCall<PFN_cuMemsetD8Async_v3020> set_bytes{lookup, "cuMemsetD8Async", 3020};
};

/// The legacy default stream has the handles 0 and 1.
std::uintptr_t identity_of(Stream stream) {
  return std::max<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(stream.handle()), 1);
}

}  // namespace

bool DeviceStream::operator==(const DeviceStream& other) const {
  return device == other.device && identity_of(stream) == identity_of(other.stream);
}

bool DeviceStream::is_capturing() const { return backend_for(device).is_capturing(stream); }

std::uint64_t DeviceStream::capture_id() const {
  const ContextGuard context(device);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t id = 0;
  immortal<StreamCalls>().capture_info(stream.handle(), &status, &id);
  return id;
}

Event::Event(DeviceStream recorded, bool will_block) : device_(recorded.device) {
  const Driver& driver = cuda_driver();
  const ContextGuard context(device_);
  driver.event_create(&handle_, CU_EVENT_DISABLE_TIMING | (will_block ? CU_EVENT_BLOCKING_SYNC : 0));
  try {
    driver.event_record(handle_, recorded.stream.handle());
  } catch (...) {
    driver.event_destroy.unchecked(handle_);
    throw;
  }
}

Event::~Event() {
  if (!is_driver_closing()) cuda_driver().event_destroy.unchecked(handle_);
}

void Event::precede(DeviceStream waiter) const {
  const ContextGuard context(waiter.device);
  immortal<StreamCalls>().wait(waiter.stream.handle(), handle_, 0);
}

void Event::synchronize() const {
  const ContextGuard context(device_);
  const CaptureExemption exemption(cuda_driver());
  cuda_driver().event_synchronize(handle_);
}

void clear(const TensorView& view, Stream stream) {
  const auto bytes = static_cast<std::size_t>(view.shape.count() * size_of(view.dtype));
  if (bytes == 0) return;
  if (view.device == Device::host()) {
    std::memset(view.data, 0, bytes);
    return;
  }
  const ContextGuard context(view.device);
  immortal<StreamCalls>().set_bytes(reinterpret_cast<CUdeviceptr>(view.data), 0, bytes, stream.handle());
}

void bind_streams(nb::module_& core) {
  nb::class_<Event>(core, "Event")
      .def("synchronize", &Event::synchronize, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace scalarjit::python
