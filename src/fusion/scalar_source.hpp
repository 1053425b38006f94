#pragma once

#include <cstdint>
#include <memory>
#include <variant>

#include "core/limits.hpp"
#include "scalarjit/scalar.hpp"
#include "scalarjit/span.hpp"

namespace scalarjit::fusion {

struct ScalarArgument {
  int number = 0;
};
struct ExtentArgument {
  int axis = 0;
};
/// Where a scalar's value comes from at a launch.
using ScalarSource = std::variant<Scalar, ScalarArgument, ExtentArgument>;

/// The values for one launch. It allocates nothing.
class ScalarValues {
 public:
  ScalarValues(Span<ScalarSource> sources, Span<Scalar> arguments, Span<std::int64_t> extents) {
    for (const ScalarSource& source : sources) {
      const auto* argument = std::get_if<ScalarArgument>(&source);
      const auto* extent = std::get_if<ExtentArgument>(&source);
      std::construct_at(&values_[count_++], argument != nullptr ? arguments[argument->number]
                                            : extent != nullptr ? Scalar(extents[extent->axis])
                                                                : std::get<Scalar>(source));
    }
  }

  operator Span<Scalar>() const { return {values_, count_}; }

 private:
  union {
    Scalar values_[max_scalars];  // NOLINT(*-c-arrays): a Scalar has no default.
  };
  std::size_t count_ = 0;
};

}  // namespace scalarjit::fusion
