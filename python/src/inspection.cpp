#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "core/limits.hpp"
#include "kernel.hpp"
#include "runtime/backend.hpp"

namespace scalarjit::python {
namespace {

nb::dict inspect_kernel(const Kernel& self, const nb::tuple& arrays, std::optional<std::string> architecture,
                        bool prepared) {
  const Operands operands(items_of(arrays), {}, nb::none(), Purpose::inspect, self.labels());
  const Span<TensorView> views = operands.views();
  if (!architecture) {
    Device device = views.empty() ? Device::host() : views[0].device;
    // Arrays on the CPU may stand for a GPU's.
    if (!device.is_gpu() && self.backend && self.backend != Device::Kind::host) device = Device::simulator();
    architecture = to_string(backend_for(device).architecture());
  }
  const std::vector<Layout> layouts = aligned_layouts(views);
  const Inspection seen = prepared
                              ? self.kernel.inspect(layouts, *architecture, {.alignment = useful_alignment})
                              : self.kernel.inspect_call(layouts, *architecture);
  nb::list accesses;
  for (const auto& [dtype, kind, strides, access] : seen.operands) {
    accesses.append(nb::make_tuple(self.labels()(accesses.size()).name, name_of(kind), name_of(dtype),
                                   tuple_of(strides), access));
  }
  nb::list weighed;
  for (const auto& [plan, cost] : seen.weighed) weighed.append(nb::make_tuple(plan, cost));

  nb::dict facts;
  facts["architecture"] = *architecture;
  facts["schedule"] = name_of(seen.schedule);
  facts["reason"] = seen.reason;
  facts["merged axes"] = tuple_of(seen.extents);
  facts["tile"] = tuple_of(seen.tile);
  facts["cell"] = tuple_of(seen.cell);
  facts["blocks"] = seen.blocks;
  facts["threads"] = seen.threads;
  facts["shared bytes"] = seen.shared_bytes;
  facts["index bits"] = seen.index_bits;
  facts["kernel"] = seen.kernel_name;
  facts["signature"] = seen.signature;
  facts["operands"] = accesses;
  facts["weighed"] = weighed;
  facts["notes"] = seen.notes;
  facts["source"] = seen.source;
  facts["ir"] = seen.ir;
  return facts;
}

}  // namespace

void bind_inspection(nb::module_& core) {
  core.def("inspect", inspect_kernel, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace scalarjit::python
