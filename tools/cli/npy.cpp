#include "cli/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <functional>

#include "cases/input_file.hpp"
#include "cases/syntax.hpp"
#include "cases/within.hpp"
#include "core/dtype.hpp"
#include "runtime/transfer.hpp"

namespace scalarjit::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view npy_magic = "\x93NUMPY";

/// For each DType in order. NumPy has no bfloat16 or 8-bit floats.
constexpr std::array<std::string_view, all_dtypes.size()> npy_codes = {
    "b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "", "f4", "f8", "", "", "c8", "c16"};

/// The header is a Python dictionary of a string, a flag and a tuple. This gives its text from a key's value
/// on.
std::string_view npy_value(std::string_view header, std::string_view key) {
  std::size_t position =
      std::min(header.find(fmt::format("'{}'", key)), header.find(fmt::format("\"{}\"", key)));
  if (position != std::string_view::npos)
    position = header.find_first_not_of(" \t:", position + key.size() + 2);
  if (position == std::string_view::npos) fail(ErrorCode::io, "its header has no '{}'", key);
  return header.substr(position);
}

/// For example "<f4".
std::string_view npy_description(std::string_view header) {
  const std::string_view value = npy_value(header, "descr");
  if (value[0] != '\'' && value[0] != '"')
    fail(ErrorCode::type, "it holds records; save each field as an array");
  return value.substr(1, value.find(value[0], 1) - 1);
}

DType npy_dtype(std::string_view description) {
  const std::string_view code = description.substr(description.find_first_of("<>|=") == 0 ? 1 : 0);
  const auto* found = std::ranges::find(npy_codes, code);
  if (code.empty() || found == npy_codes.end()) {
    fail(ErrorCode::type,
         "its type is '{}', but must be bool, an integer, float16 to float64, complex64 or complex128",
         description);
  }
  return all_dtypes[found - npy_codes.begin()];
}

StridedShape npy_shape(std::string_view header) {
  const std::string_view tuple = npy_value(header, "shape");
  if (tuple[0] != '(' || tuple.find(')') == std::string_view::npos)
    fail(ErrorCode::io, "its shape is not a tuple");
  std::string text(tuple.substr(0, tuple.find(')') + 1));
  std::erase(text, 'L');  // Python 2 wrote (3L, 4L).
  const std::vector<std::int64_t> extents = parse_integers(text);

  const std::string_view order = npy_value(header, "fortran_order");
  if (order.starts_with("False")) return StridedShape::row_major(extents);
  if (!order.starts_with("True")) fail(ErrorCode::io, "its fortran_order is neither True nor False");
  const StridedShape reversed = StridedShape::row_major(std::vector(extents.rbegin(), extents.rend()));
  std::vector<std::int64_t> strides(reversed.strides().begin(), reversed.strides().end());
  std::ranges::reverse(strides);
  return {extents, strides};
}

/// Brings a file's bytes up to a size, if it has that many.
using Fetch = std::function<void(std::size_t size, std::string& bytes)>;

/// Cuts the magic, the version and the header off the front of `bytes`, and gives the header.
std::string take_npy_header(std::string& bytes, const Fetch& fetch) {
  fetch(npy_magic.size(), bytes);
  if (bytes.starts_with("PK"))
    fail(ErrorCode::io, "it is a zip archive, such as .npz; save one array with numpy.save");
  if (!bytes.starts_with(npy_magic))
    fail(ErrorCode::io, "it is not a .npy file, which starts with \\x93NUMPY");
  const auto byte_at = [&](std::size_t position) -> std::size_t {
    fetch(position + 1, bytes);
    if (position >= bytes.size()) fail(ErrorCode::io, "it is truncated within its header");
    return static_cast<unsigned char>(bytes[position]);
  };
  const std::size_t version = byte_at(6);
  if (version < 1 || version > 3)
    fail(ErrorCode::io, "its format version is {}, but must be 1, 2 or 3", version);
  const std::size_t start = version == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t position = start - 1; position >= 8; --position) length = length << 8U | byte_at(position);
  byte_at(start + length - 1);
  std::string header = bytes.substr(start, length);
  bytes.erase(0, start + length);
  return header;
}

NpyArray take_npy(std::string bytes, const Fetch& fetch) {
  const std::string header = take_npy_header(bytes, fetch);
  const std::string_view description = npy_description(header);
  const Layout layout{npy_dtype(description), npy_shape(header)};
  const std::int64_t size = layout.shape.count() * size_of(layout.dtype);
  fetch(size + 1, bytes);
  if (std::ssize(bytes) < size) {
    fail(ErrorCode::io, "it is truncated: its header promises {} bytes of data, and {} follow", size,
         bytes.size());
  }
  if (std::ssize(bytes) > size) {
    fail(ErrorCode::io, "it is more than one array: its header promises {} bytes of data, and more follow",
         size);
  }
  if (description.starts_with('>')) {
    const int part = size_of(layout.dtype) / (is_complex(layout.dtype) ? 2 : 1);
    for (auto first = bytes.begin(); first != bytes.end(); first += part) std::reverse(first, first + part);
  }
  return {layout, std::move(bytes)};
}

}  // namespace

NpyArray parse_npy(std::string bytes) {
  return take_npy(std::move(bytes), [](std::size_t /*size*/, std::string& /*bytes*/) {});
}

NpyArray read_npy(const std::string& path) {
  const InputFile file(path);
  return within(path, [&] { return take_npy({}, std::bind_front(&InputFile::read_up_to, &file)); });
}

NpyArray in_row_major_order(NpyArray array) {
  const auto& [dtype, shape] = array.layout;
  if (shape.is_row_major()) return array;
  NpyArray ordered{{dtype, StridedShape::row_major(shape.extents())}, std::string(array.data.size(), '\0')};
  move_on_host({ordered.data.data(), dtype, ordered.layout.shape, Device::host()},
               {array.data.data(), dtype, shape, Device::host()});
  return ordered;
}

std::string npy_header(const Layout& layout) {
  const std::string_view code = npy_codes.at(static_cast<std::size_t>(layout.dtype));
  if (code.empty())
    fail(ErrorCode::type, ".npy has no {}; choose another type with --dtype", name_of(layout.dtype));
  const Span<std::int64_t> extents = layout.shape.extents();
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': {}, 'shape': ({}{}), }}",
                                   size_of(layout.dtype) == 1 ? '|' : '<', code,
                                   layout.shape.is_row_major() ? "False" : "True", fmt::join(extents, ", "),
                                   extents.size() == 1 ? "," : "");
  // Ten bytes go before the header, and the data starts at a multiple of 64.
  header.append(63 - (header.size() + 10) % 64, ' ').push_back('\n');
  return std::string(npy_magic) + '\1' + '\0' + static_cast<char>(header.size() % 256) +
         static_cast<char>(header.size() / 256) + header;
}

}  // namespace scalarjit::cli
