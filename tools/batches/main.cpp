// Times batches against memcpy, and against calling their items one by one, which also checks their results.
//
//     scalarjit_batches [--host] [PART OF A NAME...]

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>

#include "batches/workloads.hpp"
#include "bench/timer.hpp"
#include "scalarjit/scalarjit.hpp"

namespace scalarjit::batches {
namespace {

constexpr std::int64_t host_shrink = 1024;

/// Words that are floats from 1 to 2 and look random, since zeros cost less power to move.
DeviceTensor random_words(Device device, std::int64_t bytes, Stream stream) {
  static const ScalarKernel kernel("*x0 = 0x3f800000 | uint32_t(uint64_t(i * i) * 0x9E3779B97F4A7C15 >> 41)");
  DeviceTensor words = DeviceTensor::empty(device, {bytes / 4}, DType::u32, stream);
  kernel({words}, {}, stream);
  return words;
}

bool are_equal(const DeviceTensor& first, const DeviceTensor& second, Stream stream) {
  static const ScalarKernel kernel("if (*x1 != *x2) x0[0] = 1", {.kinds = {OperandKind::raw_out}});
  const DeviceTensor flag = DeviceTensor::empty(first.device(), {1}, DType::i32, stream);
  fill(flag, 0, stream);
  kernel({flag, first, second}, {}, stream);
  std::int32_t differs = 0;
  flag.copy_to_host(&differs, sizeof differs, stream);
  return differs == 0;
}

std::vector<BatchItem> items_in(const DeviceTensor& arena, const Workload& work) {
  std::vector<BatchItem> items;
  for (const std::vector<Layout>& layouts : work.items) {
    BatchItem& item = items.emplace_back();
    for (const auto& [dtype, shape] : layouts)
      item.operands.push_back({arena.data(), dtype, shape, arena.device()});
  }
  return items;
}

/// The least time that the calling thread spends in one call, with the stream idle.
double host_seconds(Device device, const Work& work, Stream stream) {
  double least = 1e9;
  for (int round = 0; round < 10; ++round) {
    synchronize(device, stream);
    const auto start = std::chrono::steady_clock::now();
    work(stream);
    least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return least;
}

bool measure(Device device, const Timer& timer, const Workload& work) {
  const Stream stream = timer.stream();
  const DeviceTensor arena = random_words(device, work.arena_bytes, stream);
  const DeviceTensor twin = random_words(device, work.arena_bytes, stream);
  const std::vector<BatchItem> items = items_in(arena, work);
  const std::vector<BatchItem> twin_items = items_in(twin, work);
  const PreparedOp op = work.kernel.prepare_batch(device, work.items);
  const DeviceTensor workspace =
      DeviceTensor::empty(device, {static_cast<std::int64_t>(op.workspace_size())}, DType::u8, stream);
  const std::vector<void*> pointers(op.kinds().size(), arena.data());

  const Work direct = [&](Stream on) { work.kernel.batch(items, work.scalars, on); };
  const Work prepared = [&](Stream on) { op.run({pointers, work.scalars, {}, workspace.data()}, on); };
  const Work one_by_one = [&](Stream on) {
    for (const BatchItem& item : twin_items) work.kernel(item.operands, work.scalars, on);
  };
  bool is_right = true;
  for (const Work& batch : {direct, prepared}) {
    batch(stream);
    one_by_one(stream);
    is_right &= are_equal(arena, twin, stream);
  }

  const std::array seconds = {timer.seconds(prepared), timer.seconds(direct), timer.seconds(one_by_one)};
  // Lists that differ from one call to the next are checked anew.
  std::vector<BatchItem> moving = items;
  const Work new_list = [&](Stream on) {
    std::rotate(moving.begin(), moving.begin() + 1, moving.end());
    work.kernel.batch(moving, work.scalars, on);
  };
  const std::array host = {host_seconds(device, prepared, stream), host_seconds(device, direct, stream),
                           host_seconds(device, new_list, stream)};
  const StridedShape half{work.traffic() / 2};
  const double memcpy = timer.seconds([&](Stream on) {
    copy_({twin.data(), DType::u8, half, device}, {arena.data(), DType::u8, half, device}, on);
  });
  std::cout << fmt::format("{:44} {:8.1f} {:8.2f} {:8.2f} {:10.2f} {:10.0f} {:8.0f} {:8.0f}{}", work.name,
                           seconds[0] * 1e6, memcpy / seconds[0], memcpy / seconds[1], memcpy / seconds[2],
                           host[0] * 1e6, host[1] * 1e6, host[2] * 1e6, is_right ? "" : "  WRONG")
            << std::endl;  // NOLINT(performance-avoid-endl): each row takes a while.
  return is_right;
}

int run(std::vector<std::string_view> words) {
  const bool on_host = std::erase(words, "--host") > 0;
  const Device device = on_host ? Device::host() : Device::cuda();
  const Timer timer(device);
  std::cout << fmt::format("{:53} {:^28} {:^30}\n", "", "speed, where memcpy is 1", "host time in us")
            << fmt::format("{:44} {:>8} {:>8} {:>8} {:>10} {:>10} {:>8} {:>8}\n", "", "us", "prepared",
                           "direct", "one by one", "prepared", "direct", "new list");
  bool is_right = true;
  for (const Workload& work : workloads(on_host ? host_shrink : 1)) {
    const auto names_it = [&](std::string_view word) { return work.name.find(word) != std::string::npos; };
    if (words.empty() || std::ranges::any_of(words, names_it)) is_right &= measure(device, timer, work);
  }
  return is_right ? 0 : 1;
}

}  // namespace
}  // namespace scalarjit::batches

int main(int count, char** words) {
  try {
    return scalarjit::batches::run({words + 1, words + count});
  } catch (const std::exception& error) {
    std::cerr << "scalarjit_batches: " << error.what() << '\n';
    return 1;
  }
}
