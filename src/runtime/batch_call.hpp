#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "runtime/batch.hpp"
#include "runtime/call_cache.hpp"

namespace scalarjit {

/// An item whose lists are borrowed.
struct ItemView {
  Span<TensorView> operands;
  Span<Scalar> scalars{};
};

struct PlannedBatch;

/// What one text remembers of its direct batches. It is thread-safe.
class BatchCache {
 public:
  /// The plans of items, for a batch of this size. Small and large batches have different kernels.
  CallCache& items(std::size_t batch_size);

  /// A recent batch of the very same views, as a training loop brings at each step. Null if there is none.
  [[nodiscard]] std::shared_ptr<const PlannedBatch> find(Span<ItemView> items, const Domain& domain) const;
  void insert(std::shared_ptr<const PlannedBatch> planned);

 private:
  /// Far more than the tensors of a model, all of which one batch may bring.
  static constexpr std::size_t item_capacity = 8192;
  /// About an optimiser's groups of parameters. A miss tries each.
  static constexpr std::size_t batch_capacity = 8;

  CallCache of_small_batches_{item_capacity};
  CallCache of_large_batches_{item_capacity};
  mutable std::mutex mutex_;
  std::deque<std::shared_ptr<const PlannedBatch>> recent_;
};

/// A direct call of a batch, whose items may differ in type.
void call_batch(const BatchKernel& kernel, BatchCache& cache, Span<ItemView> items, Stream stream);

}  // namespace scalarjit
