#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bench/case_kernel.hpp"
#include "bench/test_data.hpp"
#include "bench/timer.hpp"
#include "runtime/backend.hpp"

namespace scalarjit {

/// Every call that a workbench makes for itself to check these cases, for warming a cache with them.
std::vector<Case> checking_cases(const std::vector<Case>& cases);

/// The memory of one case at a time, with random inputs and the expected outputs. All of it is made and
/// compared on the device, in one arena that the next case reuses.
///
///     bench.set_up(item, CaseKernel(device, reference_case(item)));
///     const Work work = bench.bind(CaseKernel(device, item));
///     bench.check(work), bench.timer().seconds(work), bench.timer().seconds(bench.memcpy_work())
class Workbench {
 public:
  explicit Workbench(Device device);
  Workbench(const Workbench&) = delete;
  Workbench& operator=(const Workbench&) = delete;
  ~Workbench();

  /// `reference` is of reference_case(item). Work that was bound before is void.
  void set_up(const Case& item, const CaseKernel& reference, std::size_t workspace_size = 0);

  /// For each operand, the address that its offset counts from.
  [[nodiscard]] std::vector<void*> buffers() const;
  [[nodiscard]] void* workspace() const { return arena_ + scratch_; }
  [[nodiscard]] Work bind(const CaseKernel& kernel) const { return kernel.bind(buffers(), workspace()); }
  /// A device-to-device copy with the case's traffic, which touches none of its buffers.
  [[nodiscard]] Work memcpy_work() const;

  /// Poisons the outputs, runs the work once, and compares their whole buffers and the guard bytes around
  /// them with the reference's. Describes a difference, if there is one.
  [[nodiscard]] std::optional<std::string> check(const Work& work) const;

  [[nodiscard]] const Timer& timer() const { return timer_; }

 private:
  /// An operand's buffer and its guards. Positions are bytes into the arena.
  struct Region {
    std::string name;
    std::size_t start = 0;
    std::size_t bytes = 0;
    std::optional<std::size_t> expected{};  ///< The twin that the reference writes, for an output.
    /// Where results may round either way, that twin has the least values, and this one the greatest.
    std::optional<std::size_t> highest{};
    DataPattern pattern{};
    std::optional<DType> computed{};
  };

  void reserve(std::size_t bytes);
  void find_ranges(const Work& reference, std::uint64_t moves) const;
  [[nodiscard]] WordKernels::Ranges ranges_of(const Region& region) const;
  void fill(std::size_t operand, std::size_t start) const;
  [[nodiscard]] std::uint64_t read_word(std::size_t position) const;

  Device device_;
  Backend& backend_;
  Timer timer_;
  WordKernels kernels_;
  std::byte* arena_ = nullptr;
  std::size_t capacity_ = 0;
  std::vector<Region> regions_;
  std::vector<std::size_t> owners_;
  std::size_t scratch_ = 0;
  std::size_t memcpy_bytes_ = 0;
  bool has_fast_math_ = false;
};

}  // namespace scalarjit
