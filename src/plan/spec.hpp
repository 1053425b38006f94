#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "expression/expression.hpp"
#include "plan/common/kernel_config.hpp"
#include "plan/common/numbers.hpp"

namespace scalarjit {

/// A member of one of the templates' structs that holds sizes.
struct Field {
  Owner owner;
  std::string_view name;
  NumberType type = NumberType::i32;
  bool is_array = false;
  /// A value that is not set is a kernel parameter. Those follow the pointers and the scalars, in this order.
  std::vector<std::optional<std::int64_t>> values;
};

/// Everything that a kernel's source depends on.
struct KernelSpec {
  std::shared_ptr<const Expression> expression;
  /// Of every operand. A same-type copy has the unsigned type of that size, so that it moves bits.
  std::vector<DType> dtypes;
  std::vector<int> indices;
  int rank = 0;  ///< The call's, if the text asks for its extents.
  Schedule schedule = Schedule::direct;
  KernelConfig config;
  bool wide_counts = false;   ///< Whether cells are numbered in 64 bits.
  bool wide_offsets = false;  ///< Whether offsets take 64 bits.
  std::vector<Field> fields;
  int batch_capacity = 0;  ///< The items that one launch can serve, or 0 if it takes no table of them.
};

}  // namespace scalarjit
