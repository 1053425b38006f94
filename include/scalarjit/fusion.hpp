#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "scalarjit/export.h"
#include "scalarjit/program.hpp"
#include "scalarjit/scalar_kernel.hpp"

namespace scalarjit {

/// An extent, a stride or a position in a Fusion: a number, or one that each run gives.
struct Extent {
  constexpr Extent(std::int64_t number = 0, int from_run = -1) : value(number), dynamic(from_run) {}

  std::int64_t value;  ///< For a dynamic one, its example.
  int dynamic;         ///< Its position among a run's extents, or -1.
};

/// A braced list of those, or any list of numbers.
struct Extents : std::vector<Extent> {
  using vector::vector;
  template <class Range>
  requires std::convertible_to<const Range&, Span<std::int64_t>> &&
      (!std::is_arithmetic_v<Range>)Extents(const Range& numbers)
      : vector(std::begin(numbers), std::end(numbers)) {}
};

/// A Layout whose numbers may be dynamic. With no strides it is row-major.
struct DynamicLayout {
  DynamicLayout(DType type, Extents shape, Extents steps = {}, Extent start = 0)
      : dtype(type), extents(std::move(shape)), strides(std::move(steps)), offset(start) {}
  DynamicLayout(const Layout& layout) : DynamicLayout(layout.dtype, layout.shape) {}
  template <std::same_as<StridedShape> Shape>
  DynamicLayout(DType type, const Shape& shape)
      : DynamicLayout(type, shape.extents(), shape.strides(), shape.offset()) {}

  DType dtype;
  Extents extents;
  Extents strides;
  Extent offset;
};

/// One of a node's scalars: a number, or one that each run gives.
struct NodeScalar {
  template <std::convertible_to<Scalar> Number>
  constexpr NodeScalar(Number number, int from_run = -1) : value(number), dynamic(from_run) {}

  Scalar value;
  int dynamic;  ///< Its position among a run's scalars, or -1.
};

struct NodeOptions {
  std::vector<NodeScalar> scalars{};
  /// The types of the kernel's `out` operands. By default a floating result keeps the type of the first
  /// floating input, and any other has its own.
  std::vector<DType> dtypes{};
  /// The call's shape, as ScalarKernel::with_shape states it.
  std::optional<Extents> shape{};
  /// The results that have one value a group, for opaque text. In other text the library sees which do.
  std::vector<int> reduced{};
  std::string name{};  ///< For errors and for explain().
};

/// A step that the caller runs, such as a matrix product. It must order its work on the stream.
using External = std::function<void(Span<TensorView> inputs, Span<TensorView> results, Stream stream)>;

class Fusion;

/// A tensor that a Fusion will compute. It never changes, and each member below adds a node. The view
/// functions mean what they do on StridedShape.
class SCALARJIT_API Value {
 public:
  [[nodiscard]] DType dtype() const;
  /// At the examples of the dynamic ones.
  [[nodiscard]] std::vector<std::int64_t> extents() const;
  /// Result k of the same node, for one that has several.
  [[nodiscard]] Value operator[](int k) const;

  [[nodiscard]] Value slice(int axis, Extent start, Extent stop, Extent step = 1) const;
  [[nodiscard]] Value index(int axis, Extent position) const;
  [[nodiscard]] Value flip(int axis) const;
  [[nodiscard]] Value permute(Span<int> order) const;
  [[nodiscard]] Value broadcast(const Extents& extents) const;
  [[nodiscard]] Value repeat(int axis, Extent count) const;
  /// The same elements in the same row-major order, whatever the strides. One extent may be -1.
  [[nodiscard]] Value reshape(const Extents& extents) const;
  /// The elements at these row-major positions, which may overlap as windows do.
  [[nodiscard]] Value as_strided(const Extents& extents, const Extents& strides, Extent offset = 0) const;
  /// With this many more elements before and after each axis's own, or fewer where that is negative.
  [[nodiscard]] Value pad(const Extents& before, const Extents& after, NodeScalar fill = 0) const;

  struct Maker;  // Opaque.

 private:
  Value(std::shared_ptr<Maker> maker, int node, int result)
      : maker_(std::move(maker)), node_(node), result_(result) {}

  std::shared_ptr<Maker> maker_;
  int node_;
  int result_;
};

/// A graph of kernels, views and external steps, which compiles to few kernels and a memory plan. Copies
/// share it, and one thread at a time may add to it. An error names the node, and leaves the graph as it was.
class SCALARJIT_API Fusion {
 public:
  Fusion();

  /// A number that each run gives. The nodes are checked, and first compiled, for the example.
  [[nodiscard]] Extent extent(std::int64_t example);
  [[nodiscard]] NodeScalar scalar();

  [[nodiscard]] Value input(const DynamicLayout& layout, std::string name = {});

  /// It takes a value for each operand that is not `out`, and gives a new one for each that is written. A
  /// result that has one value a group has extent 1 on the reduced axes.
  [[nodiscard]] Value call(const ScalarKernel& kernel, Span<Value> values, NodeOptions options = {});
  /// Joins values of one type along an axis.
  [[nodiscard]] Value concat(Span<Value> values, int axis);
  /// The same value, which external steps see with these strides.
  [[nodiscard]] Value store(const Value& value, const DynamicLayout& layout);
  /// The steps run in the order in which they were added. They may read their inputs, and must write their
  /// results.
  Value external(External step, Span<Value> values, Span<DynamicLayout> results, std::string name = {});

  /// By default it is row-major. No output may overlap another, or an input.
  void output(const Value& value);
  void output(const Value& value, const DynamicLayout& layout);
  /// Has each run leave the value in an input, or in a view of one. All nodes see the old values.
  void update(const Value& input, const Value& value);

  /// Fuses the nodes, plans their memory, and compiles the kernels on all cores.
  [[nodiscard]] Program compile(Device device, const ProgramOptions& options = {}) const;
  /// What Program::explain would give. It compiles nothing.
  [[nodiscard]] std::string explain() const;

  /// As JSON, for load() and the command line.
  [[nodiscard]] std::string save() const;
  /// An external step is found by its name. One that is missing fails when it is run.
  [[nodiscard]] static Fusion load(std::string_view saved, const std::map<std::string, External>& steps = {});

 private:
  friend struct Value::Maker;

  std::shared_ptr<Value::Maker> maker_;
};

}  // namespace scalarjit
