#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "scalarjit/device_tensor.hpp"
#include "scalarjit/export.h"
#include "scalarjit/options.hpp"
#include "scalarjit/prepared_op.hpp"
#include "scalarjit/scalar.hpp"
#include "scalarjit/tensor_view.hpp"

// Copies with PyTorch's meaning, ordered on a stream. In their errors, x0 is the destination and x1 the
// source.

namespace scalarjit {

/// The order in memory of a new tensor's axes. The values are stable.
enum class MemoryFormat : std::uint8_t {
  preserve,          ///< The source's order, without its gaps, flips and repeats.
  contiguous,        ///< Row-major.
  channels_last,     ///< (N, C, H, W) stored as NHWC.
  channels_last_3d,  ///< (N, C, D, H, W) stored as NDHWC.
};

/// Broadcasts and converts `source` into `destination`, which it may overlap.
///
/// They may be on different devices. The stream is then the GPU's, or of two GPUs the destination's, and the
/// call waits for it unless `non_blocking`, in which case both sides are in use until the stream gets there.
SCALARJIT_API void copy_(const TensorView& destination, const TensorView& source, Stream stream = {},
                         bool non_blocking = false);

/// A new tensor with the same values, in MemoryFormat::preserve.
[[nodiscard]] SCALARJIT_API DeviceTensor copy(const TensorView& source, Stream stream = {});

/// A new tensor with the shape, strides, type and device of `like`, whose memory is not touched.
[[nodiscard]] SCALARJIT_API DeviceTensor copy_like(const TensorView& source, const TensorView& like,
                                                   Stream stream = {});

/// A new tensor. The type and the device default to the source's.
[[nodiscard]] SCALARJIT_API DeviceTensor to_copy(const TensorView& source, std::optional<DType> dtype = {},
                                                 std::optional<Device> device = {},
                                                 MemoryFormat memory_format = MemoryFormat::preserve,
                                                 Stream stream = {}, bool non_blocking = false);

/// The row-major transpose of a matrix. Ranks 0 and 1 are copied as they are, and a higher rank is an error.
[[nodiscard]] SCALARJIT_API DeviceTensor t_copy(const TensorView& source, Stream stream = {});
/// The same into `destination`, which must have the result's extents and type, with any strides.
SCALARJIT_API void t_copy_out(const TensorView& destination, const TensorView& source, Stream stream = {});

/// Sets every element. An integer type drops the value's fraction, and must be able to hold the rest.
SCALARJIT_API void fill(const TensorView& destination, Scalar value, Stream stream = {});

// The next functions are batches: all their tensors are on one device, and an error names the item.

/// copy_() for each pair. No destination may overlap another pair.
SCALARJIT_API void copy_all(Span<TensorView> destinations, Span<TensorView> sources, Stream stream = {});

/// Joins tensors of one type along an axis that they have, into a new row-major tensor.
[[nodiscard]] SCALARJIT_API DeviceTensor concat(Span<TensorView> sources, int axis = 0, Stream stream = {});
/// The same along a new axis.
[[nodiscard]] SCALARJIT_API DeviceTensor stack(Span<TensorView> sources, int axis = 0, Stream stream = {});
/// Cuts an axis into parts of the given sizes, each a new row-major tensor.
[[nodiscard]] SCALARJIT_API std::vector<DeviceTensor> split_copy(const TensorView& source,
                                                                 Span<std::int64_t> sizes, int axis = 0,
                                                                 Stream stream = {});

/// The same into tensors that have the results' extents, with any strides and types.
SCALARJIT_API void concat_out(const TensorView& destination, Span<TensorView> sources, int axis = 0,
                              Stream stream = {});
SCALARJIT_API void stack_out(const TensorView& destination, Span<TensorView> sources, int axis = 0,
                             Stream stream = {});
SCALARJIT_API void split_copy_out(Span<TensorView> destinations, const TensorView& source, int axis = 0,
                                  Stream stream = {});

/// The layouts of the new tensors above, for callers that allocate results themselves and then call copy_()
/// or an _out function. Each has its lowest element at position 0, so it needs shape.highest() + 1 elements.
[[nodiscard]] SCALARJIT_API Layout to_copy_layout(const Layout& source, std::optional<DType> dtype = {},
                                                  MemoryFormat memory_format = MemoryFormat::preserve);
/// Keeps the strides, gaps included, unless they overlap.
[[nodiscard]] SCALARJIT_API Layout copy_like_layout(const Layout& like);
[[nodiscard]] SCALARJIT_API Layout t_copy_layout(const Layout& source);
[[nodiscard]] SCALARJIT_API Layout concat_layout(Span<Layout> sources, int axis = 0);
[[nodiscard]] SCALARJIT_API Layout stack_layout(Span<Layout> sources, int axis = 0);

/// copy_() on one device as a prepared op. Its pointers are the destination's and then the source's.
[[nodiscard]] SCALARJIT_API PreparedOp prepare_copy(Device device, const Layout& destination,
                                                    const Layout& source, const PrepareOptions& options = {});

}  // namespace scalarjit
