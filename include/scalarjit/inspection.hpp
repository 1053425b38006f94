#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scalarjit/dtype.hpp"
#include "scalarjit/options.hpp"

namespace scalarjit {

/// A plan and its source. The texts are for people, and their wording may change between releases.
/// Under `memcpy` and `none`, the kernel described is the one that would serve instead.
struct Inspection {
  struct Operand {
    DType dtype = DType::f32;
    OperandKind kind = OperandKind::in;
    std::vector<std::int64_t> strides;  ///< Along the merged axes. Empty for a raw or an indexed operand.
    std::string access;                 ///< How the kernel reaches it.
  };
  struct Alternative {
    std::string plan;
    double cost = 0;  ///< The model's estimate of its time, where memcpy is 1.
  };

  Schedule schedule = Schedule::none;
  std::string reason;
  std::vector<std::int64_t> extents;  ///< The merged axes, slowest first.
  std::vector<Operand> operands;
  std::vector<std::int64_t> tile;  ///< What a block owns under `tiled`, or a thread under `direct`.
  std::vector<std::int64_t> cell;  ///< What a thread holds in registers at a time.
  std::int64_t blocks = 0;
  int threads = 0;
  int shared_bytes = 0;
  int index_bits = 0;
  std::vector<Alternative> weighed;  ///< The plans that the cost model compared, best first.
  std::string kernel_name;
  std::string signature;  ///< A digest of all that the source depends on.
  std::string source;     ///< One self-contained CUDA file.
  std::string ir;         ///< The text as the library understands it for these types, an instruction a line.
  /// Remarks on the text, each a sentence: why an operand became `inout`, or what makes it slower than it
  /// need be.
  std::vector<std::string> notes;
};

}  // namespace scalarjit
