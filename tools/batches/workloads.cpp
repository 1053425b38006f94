#include "batches/workloads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace scalarjit::batches {
namespace {

using Sizes = std::vector<std::int64_t>;

constexpr std::int64_t allocation_bytes = 512;
constexpr std::int64_t joined_bytes = 400'000'000;

Sizes gpt2_parameters() {
  constexpr std::int64_t width = 768;
  Sizes sizes = {50257 * width, 1024 * width, width, width};
  for (int layer = 0; layer < 12; ++layer) {
    sizes.insert(sizes.end(), {width, width, 3 * width * width, 3 * width, width * width, width, width, width,
                               4 * width * width, 4 * width, 4 * width * width, width});
  }
  return sizes;
}

Workload adamw(std::string name, const Sizes& sizes, std::int64_t shrink) {
  Workload work{std::move(name),
                ScalarKernel("*x2 = s1 * *x2 + (1 - s1) * *x1; *x3 = s2 * *x3 + (1 - s2) * *x1 * *x1;"
                             "*x0 = *x0 * s0 - s3 * *x2 / (sqrtf(*x3) * s4 + s5);",
                             {.scalars = std::vector(6, DType::f32)}),
                {0.9999, 0.9, 0.999, 1e-3, 1.0, 1e-8}};
  for (const std::int64_t size : sizes) {
    std::vector<Layout>& item = work.items.emplace_back();
    for (int operand = 0; operand < 4; ++operand) item.push_back(work.take(DType::f32, size / shrink));
  }
  return work;
}

Workload squared_norms(std::string name, const Sizes& sizes, std::int64_t shrink) {
  Workload work{std::move(name), ScalarKernel("*x0 = reduce_sum(*x1 * *x1)", {.reduce_axes = {all_axes}})};
  for (const std::int64_t size : sizes)
    work.items.push_back({work.take(DType::f32, {}), work.take(DType::f32, size / shrink)});
  return work;
}

/// Parts of these widths, side by side in `rows` rows. With one row, that is a concat along the first axis.
Workload concat(std::string name, DType dtype, std::int64_t rows, const Sizes& widths) {
  Workload work{std::move(name), ScalarKernel("*x0 = *x1")};
  const Layout whole = work.take(dtype, {rows, std::reduce(widths.begin(), widths.end())});
  std::int64_t start = 0;
  for (const std::int64_t width : widths) {
    work.items.push_back(
        {{dtype, whole.shape.slice(1, start, start + width)}, work.take(dtype, {rows, width})});
    start += width;
  }
  return work;
}

Sizes rising(std::size_t count, std::int64_t first, std::int64_t step) {
  Sizes sizes(count);
  std::ranges::generate(sizes, [&] { return std::exchange(first, first + step); });
  return sizes;
}

}  // namespace

Layout Workload::take(DType dtype, Span<std::int64_t> extents) {
  const StridedShape shape = StridedShape::row_major(extents);
  const std::int64_t start = arena_bytes;
  arena_bytes +=
      (shape.count() * size_of(dtype) + allocation_bytes - 1) / allocation_bytes * allocation_bytes;
  return {dtype, {shape.extents(), shape.strides(), start / size_of(dtype)}};
}

std::int64_t Workload::traffic() const {
  std::int64_t bytes = 0;
  for (const std::vector<Layout>& item : items) {
    for (std::size_t k = 0; k < item.size(); ++k) {
      bytes +=
          item[k].shape.count() * size_of(item[k].dtype) * (kernel.kinds()[k] == OperandKind::inout ? 2 : 1);
    }
  }
  return bytes;
}

std::vector<Workload> workloads(std::int64_t shrink) {
  std::vector<Workload> all = {
      adamw("adamw, 300 of 16x4096", Sizes(300, std::int64_t{16} * 4096), shrink),
      adamw("adamw, GPT-2", gpt2_parameters(), shrink),
      squared_norms("norms, 1,000 of 16x4096", Sizes(1000, std::int64_t{16} * 4096), shrink),
      squared_norms("norms, GPT-2", gpt2_parameters(), shrink)};
  const std::int64_t bytes = joined_bytes / shrink;
  for (const DType dtype : {DType::f32, DType::f16, DType::u8}) {
    const std::int64_t count = bytes / size_of(dtype);
    const auto add = [&](std::string_view what, std::int64_t rows, const Sizes& widths) {
      all.push_back(concat(fmt::format("concat {}, {}", name_of(dtype), what), dtype, rows, widths));
    };
    const auto add_last_axis = [&](std::string_view what, const Sizes& widths) {
      add(fmt::format("last axis, {}", what), count / std::reduce(widths.begin(), widths.end()), widths);
    };
    add("first axis", 1, Sizes(64, count / 64 / 1024 * 1024));
    add("first axis, odd sizes", 1, rising(64, count / 64 | 1, 2));
    add_last_axis("width 128", Sizes(64, 128));
    add_last_axis("width 1024", Sizes(64, 1024));
    add_last_axis("3 of width 1", Sizes(3, 1));
    add_last_axis("widths 1 to 64", rising(64, 1, 1));
    add_last_axis("width 17", Sizes(64, 17));
    add_last_axis("width 129", Sizes(64, 129));
    add_last_axis("widths 257 to 383", rising(64, 257, 2));
    add_last_axis("width 1023", Sizes(64, 1023));
    Sizes uneven = rising(1001, 1, 1);
    uneven[500] = count;
    add("400 MB among 1,000 tiny", 1, uneven);
  }
  return all;
}

}  // namespace scalarjit::batches
