#pragma once

#include <cstddef>
#include <vector>

#include "runtime/batch.hpp"
#include "runtime/prepared_op.hpp"
#include "scalarjit/tensor_view.hpp"

namespace scalarjit {

/// The part of a prepared op that only a batch has.
struct PreparedBatch {
  /// What the items with one set of layouts share.
  struct Variety {
    Call call;
    PreparedStep step{};
  };
  struct Item {
    std::size_t variety = 0;
    std::size_t scratch_offset = 0;
  };

  std::shared_ptr<const Expression> expression;
  std::vector<Variety> varieties{};
  std::vector<Item> items{};
  std::vector<OperandKind> kinds{};  ///< Of every item's operands in turn.
  /// No other batch of the process ever has it, as one may have its address.
  std::uint64_t identity = 0;
};

/// ScalarKernel::prepare_batch. The kernels are those of a batch of `batch_size` items.
PreparedOp prepare_items(Backend& backend, Device device, const BatchKernel& kernel,
                         Span<std::vector<Layout>> items, const PrepareOptions& options,
                         std::size_t batch_size);

/// list_commands for an op that is a batch.
void list_batch_commands(const PreparedOp::State& op, const RunArguments& arguments, const CommandSink& sink);

}  // namespace scalarjit
