#pragma once

#include <filesystem>
#include <string_view>

#include "scalarjit/span.hpp"

namespace scalarjit::cli {

/// New contents that wait beside a file until commit(), so that a failure leaves the file as it was.
/// A pipe or a device, which cannot be replaced, gets them at once.
class OutputFile {
 public:
  OutputFile(const std::filesystem::path& path, Span<std::string_view> parts);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path draft_;
};

}  // namespace scalarjit::cli
