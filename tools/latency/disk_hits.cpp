#include <fmt/core.h>

#include <algorithm>

#include "cache/disk_cache.hpp"
#include "cache/entry.hpp"
#include "cache/folder.hpp"
#include "codegen/render.hpp"
#include "compile/files.hpp"
#include "compile/nvrtc.hpp"
#include "core/fail.hpp"
#include "latency/latency.hpp"
#include "runtime/backend.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit::latency {
namespace {

constexpr int hits_in_row = 11;
constexpr int crowded_entries = 10'000;

/// Each call has an expression of its own, which is put on disk first without being loaded.
void report_hits_for(std::string_view label, Span<TensorView> operands, Stream stream, int& serial) {
  const Architecture architecture = backend_for(Device::cuda()).architecture();
  std::vector<ScalarKernel> kernels;
  for (int k = 0; k < hits_in_row; ++k) {
    const std::string expression = fmt::format("*x0 = *x1 + {} * *x2", ++serial);
    const BoundPlan plan = plan_like_the_library(expression, operands);
    warm_cache(nvrtc_recipe(render(*plan.spec), architecture));
    kernels.emplace_back(expression);
  }

  const std::uint64_t hits = counters().disk_hits;
  std::vector<double> times;
  for (const ScalarKernel& kernel : kernels) {
    times.push_back(microseconds_of([&] { kernel(operands, {}, stream); }) / 1000);
    synchronize(Device::cuda(), stream);
  }
  if (counters().disk_hits != hits + hits_in_row) fail(ErrorCode::cache_miss, "a call was not a disk hit");
  fmt::print("{:<36}{:>10}{:>10.3f}{:>10.3f}\n", label, list_cache(settings().cache_dir).size(),
             median_of(times), std::ranges::max(times));
}

void crowd_the_cache() {
  for (int k = 0; k < crowded_entries; ++k) {
    CacheEntry entry;
    entry.text = std::to_string(k);
    replace_file(
        fmt::format("{}/{}{}", settings().cache_dir, hex_digest(identity_of(entry)), entry_extension),
        encode_entry(entry));
  }
}

}  // namespace

void report_disk_hits(Stream stream) {
  fmt::print("\nA disk hit in ms, from the direct call to its launch: {} kernels a row\n", hits_in_row);
  fmt::print("{:<36}{:>10}{:>10}{:>10}\n", "", "entries", "median", "worst");
  const Matrices matrices(2048);
  const std::vector<TensorView>& dense = matrices.views;
  int serial = 0;
  for (const bool is_crowded : {false, true}) {
    if (is_crowded) crowd_the_cache();
    report_hits_for("dense", dense, stream, serial);
    report_hits_for("one input transposed", {dense[0], dense[1].permute({1, 0}), dense[2]}, stream, serial);
  }
}

}  // namespace scalarjit::latency
