#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fusion/scalar_source.hpp"
#include "fusion/views.hpp"
#include "ir/program.hpp"

// Work that may take several kernels, as nodes that read and write tensors. It comes from a user's Fusion, or
// from one call that no single kernel serves well.

namespace scalarjit::fusion {

inline constexpr int no_number = -1;

/// Some of a tensor's positions.
struct View {
  int tensor = no_number;
  StridedShape shape{};
};

/// Elements at positions 0, 1, ... Where they lie in memory, if anywhere, is decided last.
struct Tensor {
  DType dtype = DType::f32;
  Extents extents{};  ///< Its positions count these in row-major order.
  std::string name{};
  /// The caller's pointer, if it lies there. Its positions then count elements from that, and it has no
  /// extents.
  int argument = no_number;
  /// Whether its positions must be those in memory, since someone else is given strides for it.
  bool is_pinned = false;
  /// The tensors whose memory writing this one may overwrite, each at the same coordinates.
  std::vector<int> overwrites{};
  std::vector<int> writers{};  ///< In order. Each writes its own part, or updates what those before it wrote.

  [[nodiscard]] std::int64_t count() const { return StridedShape::row_major(extents).count(); }
};

struct Node {
  enum class Sort : std::uint8_t {
    map,         ///< Its elements are independent.
    collective,  ///< One reduction or scan, with its term.
    loop,        ///< A reduction that each element of its result works out alone.
    whole,       ///< A step of its own, which the graph's maker runs. Its program has operands and no code.
  };

  Sort sort = Sort::map;
  ir::Program program;  ///< Typed. It has no `inout` operand, and no extent of the call's.
  Extents extents{};
  /// One for each of the program's. An ordinary one has the node's extents.
  std::vector<View> operands{};
  std::vector<ScalarSource> scalars{};
  std::uint32_t axes = 0;  ///< Those that it reduces or scans.
  /// Unset where either will do.
  std::optional<bool> fast_math{};
  std::optional<OutOfRange> out_of_range{};
  int origin = 0;  ///< Which of the maker's operations it is part of.

  [[nodiscard]] OperandKind kind(std::size_t operand) const { return program.operands[operand].kind; }
  /// The reduction or the scan, if it has one.
  [[nodiscard]] ir::Id collective() const;
  /// The elements that a kernel of its own would range over.
  [[nodiscard]] Extents domain() const { return sort == Sort::loop ? keeping(extents, ~axes) : extents; }
  /// Whether working it out several times, or for other elements than its own, does no harm.
  [[nodiscard]] bool may_repeat() const;
};

struct Graph {
  std::vector<Tensor> tensors{};
  std::vector<Node> nodes{};  ///< Each after those that write what it reads.
  /// Whether kernels may have sizes as literals.
  bool bakes = true;
  /// Whether all nodes have the axes of one call, which their kernels must keep as they are.
  bool keeps_axes = false;
  /// The axes of that call whose extents each launch gives.
  std::uint32_t dynamic_axes = 0;
  bool may_loop = true;  ///< Whether any operand may become an indexed one.

  /// Each gives the whole of the new tensor.
  View add_tensor(DType dtype, Span<std::int64_t> extents);
  View add_argument(DType dtype, int argument, const StridedShape& shape, std::string name = {});
  void add_node(Node node);
  /// Both have the same type and extents.
  void add_copy(const View& to, const View& from, int origin);
  /// A new row-major tensor with these values.
  View copy_of(const View& from, int origin);

  /// Without the nodes that no argument and no step of the maker's depends on.
  void drop_dead_nodes();
  /// Takes all its nodes, so that they can be added anew.
  std::vector<Node> take_nodes();

  [[nodiscard]] double bytes_of(const View& view) const;
};

}  // namespace scalarjit::fusion
