#include "bench/workbench.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "bench/index_values.hpp"
#include "bench/own_kernels.hpp"
#include "bench/reference.hpp"
#include "bench/wide_reference.hpp"
#include "scalarjit/error.hpp"

namespace scalarjit {
namespace {

/// Guards are a page long and everything starts on one. The arena's first page holds a comparison's result.
constexpr std::size_t arena_page = 4096;
constexpr std::size_t word_bytes = sizeof(std::uint64_t);

std::size_t whole_pages(std::size_t bytes) { return (bytes + arena_page - 1) / arena_page * arena_page; }

}  // namespace

std::vector<Case> checking_cases(const std::vector<Case>& cases) {
  std::vector<Case> checks = word_cases();
  for (const Case& item : cases) {
    checks.push_back(reference_case(item));
    const Call call = call_of(item);
    for (std::size_t k = 0; k < item.operands.size(); ++k) {
      if (std::optional<Case> values = values_case(item, call, k)) checks.push_back(*std::move(values));
    }
  }
  return checks;
}

Workbench::Workbench(Device device)
    : device_(device), backend_(backend_for(device)), timer_(device), kernels_(device) {}

Workbench::~Workbench() {
  try {
    backend_.deallocate(arena_, timer_.stream());
  } catch (const Error&) {
    // A kernel has faulted, which was reported when it happened, and the context has taken the arena with it.
  }
}

void Workbench::reserve(std::size_t bytes) {
  if (bytes <= capacity_) return;
  capacity_ = 0;
  backend_.deallocate(std::exchange(arena_, nullptr), timer_.stream());
  // The slack saves growing again for a case that is a little larger.
  arena_ = static_cast<std::byte*>(backend_.allocate(bytes + bytes / 4, timer_.stream()));
  capacity_ = bytes + bytes / 4;
}

void Workbench::set_up(const Case& item, const CaseKernel& reference, std::size_t workspace_size) {
  const Call call = call_of(item);
  std::size_t end = arena_page;
  const auto take = [&](std::size_t bytes) { return std::exchange(end, end + bytes); };
  regions_.clear();
  owners_ = buffer_owners(item);
  for (std::size_t k = 0; k < item.operands.size(); ++k) {
    const Layout& layout = item.operands[k];
    Region& region = regions_.emplace_back();
    region.name = item.name_of(k);
    region.bytes = whole_pages(buffer_elements(layout) * size_of(layout.dtype)) + 2 * arena_page;
    region.start = take(region.bytes);
    if (is_written(call.expression->kinds[k])) region.expected = take(region.bytes);
    if (region.expected && call.reduces) region.highest = take(region.bytes);
    region.pattern = data_pattern(call, k);
    if (!moves_bits(call)) region.computed = layout.dtype;
  }
  memcpy_bytes_ = item.bytes / 2;
  scratch_ = take(std::max({2 * whole_pages(memcpy_bytes_), workspace_size, reference.workspace_size()}));
  has_fast_math_ = item.options.fast_math;
  reserve(end);

  std::vector<void*> pointers;
  for (std::size_t k = 0; k < regions_.size(); ++k) {
    const std::size_t start =
        call.reduces ? regions_[k].start : regions_[k].expected.value_or(regions_[k].start);
    fill(k, start);
    pointers.push_back(arena_ + start + arena_page);
    if (const std::optional<Case> values = values_case(item, call, k)) {
      const OwnKernels scope;
      CaseKernel(device_, *values).bind({pointers.back()}, nullptr)(timer_.stream());
    }
  }
  if (call.reduces) pointers = buffers();
  pointers.push_back(arena_);
  const Work run_reference = reference.bind(pointers, workspace());
  if (call.reduces) {
    find_ranges(run_reference, count_of_moves(item));
  } else {
    run_reference(timer_.stream());
  }
  // The memcpy gets random data too, since zeros cost less power to move.
  kernels_.fill(arena_ + scratch_, whole_pages(memcpy_bytes_), {}, 0, timer_.stream());
}

void Workbench::find_ranges(const Work& reference, std::uint64_t moves) const {
  for (std::uint64_t move = 0; move < moves; ++move) {
    kernels_.fill(arena_, word_bytes, {.mask = 0, .base = move}, 0, timer_.stream());
    for (std::size_t k = 0; k < regions_.size(); ++k) {
      if (regions_[k].expected) fill(k, regions_[k].start);
    }
    reference(timer_.stream());
    for (const Region& region : regions_) {
      if (region.expected)
        kernels_.widen(ranges_of(region), arena_ + region.start, move == 0, timer_.stream());
    }
  }
}

WordKernels::Ranges Workbench::ranges_of(const Region& region) const {
  return {arena_ + region.expected.value_or(0), arena_ + region.highest.value_or(0), region.bytes,
          region.computed.value_or(DType::u8)};
}

std::vector<void*> Workbench::buffers() const {
  std::vector<void*> pointers;
  pointers.reserve(regions_.size());
  for (const std::size_t owner : owners_) pointers.push_back(arena_ + regions_[owner].start + arena_page);
  return pointers;
}

Work Workbench::memcpy_work() const {
  const DenseCopy copy{arena_ + scratch_ + whole_pages(memcpy_bytes_), arena_ + scratch_, memcpy_bytes_};
  return [&backend = backend_, copy](Stream stream) { backend.copy(copy, stream); };
}

std::optional<std::string> Workbench::check(const Work& work) const {
  for (std::size_t k = 0; k < regions_.size(); ++k) {
    if (regions_[k].expected) fill(k, regions_[k].start);
  }
  work(timer_.stream());
  check_indices(device_, timer_.stream());

  for (const Region& region : regions_) {
    if (!region.expected) continue;
    kernels_.fill(arena_, word_bytes, {.mask = 0}, 0, timer_.stream());
    if (region.highest) {
      // Two kernels may fuse and approximate differently.
      const WordKernels::Ranges ranges = ranges_of(region);
      const int slack = !has_fast_math_ ? 0 : size_of(ranges.dtype) < 4 ? 1 : 8;
      kernels_.compare(arena_ + region.start, ranges, slack, arena_, timer_.stream());
    } else {
      kernels_.compare(arena_ + region.start, arena_ + *region.expected, region.bytes, region.computed,
                       arena_, timer_.stream());
    }
    if (const std::uint64_t word = read_word(0); word != 0) {
      const std::size_t position = (word - 1) * word_bytes;
      if (region.highest) {
        return fmt::format(
            "the 8 bytes at byte {} of {}'s buffer are {:#018x}, which rounding cannot explain",
            static_cast<std::int64_t>(position - arena_page), region.name,
            read_word(region.start + position));
      }
      return fmt::format("the 8 bytes at byte {} of {}'s buffer are {:#018x}, but should be {:#018x}",
                         static_cast<std::int64_t>(position - arena_page), region.name,
                         read_word(region.start + position), read_word(*region.expected + position));
    }
  }
  return std::nullopt;
}

void Workbench::fill(std::size_t operand, std::size_t start) const {
  const Region& region = regions_[operand];
  kernels_.fill(arena_ + start, region.bytes, region.pattern, operand + 1, timer_.stream());
}

std::uint64_t Workbench::read_word(std::size_t position) const {
  std::uint64_t word = 0;
  backend_.transfer({&word, arena_ + position, sizeof word}, Device::host(), device_, timer_.stream());
  backend_.synchronize(timer_.stream());
  return word;
}

}  // namespace scalarjit
