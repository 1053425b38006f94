#pragma once

#include <string>
#include <string_view>

#include "scalarjit/tensor_view.hpp"

// NumPy's .npy format, versions 1 to 3.

namespace scalarjit::cli {

struct NpyArray {
  /// Dense, in C or Fortran order.
  Layout layout;
  /// In this machine's byte order.
  std::string data;
};

/// Takes a whole file's bytes. Throws if they are damaged or hold anything but numbers.
NpyArray parse_npy(std::string bytes);
/// The same, with the file's name in any error.
NpyArray read_npy(const std::string& path);

NpyArray in_row_major_order(NpyArray array);

/// What goes before the data of a layout in C or Fortran order. Throws if NumPy has no such type.
std::string npy_header(const Layout& layout);

}  // namespace scalarjit::cli
