#pragma once

#include <vector>

#include "conformance/buffer.hpp"
#include "scalarjit/scalar_kernel.hpp"

namespace scalarjit::test {

inline std::vector<TensorView> views_of(Span<Layout> layouts, Span<void*> pointers, Device device) {
  std::vector<TensorView> views;
  for (std::size_t k = 0; k < pointers.size(); ++k)
    views.push_back({pointers[k], layouts[k].dtype, layouts[k].shape, device});
  return views;
}

/// Runs the items as one batch, and waits.
inline void run_batch(const ScalarKernel& kernel, const std::vector<BatchItem>& items, bool is_prepared) {
  if (!is_prepared) return kernel.batch(items);
  std::vector<std::vector<Layout>> layouts;
  std::vector<void*> pointers;
  std::vector<Scalar> scalars;
  for (const BatchItem& item : items) {
    layouts.emplace_back();
    for (const TensorView& view : item.operands) {
      layouts.back().push_back(view.layout());
      pointers.push_back(view.data);
    }
    scalars.insert(scalars.end(), item.scalars.begin(), item.scalars.end());
  }
  const Device device = items[0].operands[0].device;
  const PreparedOp op = kernel.prepare_batch(device, layouts);
  const Buffer workspace(device, std::vector<std::byte>(op.workspace_size() + 1, std::byte{0xA5}));
  op.run({pointers, scalars, {}, workspace.data()});
  (void)workspace.bytes();
}

}  // namespace scalarjit::test
