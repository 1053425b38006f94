#pragma once

#include <cstdint>
#include <vector>

#include "cases/case.hpp"

namespace scalarjit {

inline constexpr std::int64_t least_random_traffic = 300'000'000;
inline constexpr std::int64_t largest_random_buffer = std::int64_t{2} << 30;

enum class RandomWork : std::uint8_t { elementwise, reductions, scans, windows, mixed_axes };

/// Cases of rank 2 to 8 with one to three inputs of 1- to 8-byte types, which are permuted, sliced, flipped
/// and broadcast. Case k of a seed is the same on every platform and for every count. Reductions and scans
/// run along any axes of such views, of rank 2 to 5, and windows along one or two.
std::vector<Case> random_cases(int count, std::uint32_t seed, RandomWork work = RandomWork::elementwise);

}  // namespace scalarjit
