#pragma once

#include <array>
#include <string>
#include <string_view>

namespace scalarjit {

/// What each count of a Demand costs, where a memcpy's time for one byte is 1. A weight has its count's name.
struct Weights {
  // DRAM.
  double base = 0.877;  ///< Of a byte that is only read, in one long stretch.
  double read_stretches = 6.6;
  double read_rows = 3.1;
  double shared_lines = 0.0121;
  double cached_lines = 0.0047;
  double wasted_lines = 0.28;
  double wasted_bursts = 0.0334;
  double around_l1 = 0.0518;
  double written = 0.088;
  double write_stretches = 32.7;
  double write_rows = 2.4;
  double written_lines = 0.0133;
  double read_pages = 33.5;
  double written_pages = 33.9;
  double reordered = 0.0404;
  double in_flight = 3.15e-7;  ///< The more bytes that are in flight, the less of them share a DRAM page.

  // Sectors that are written in parts.
  double split_by_words = 10;
  double split_by_threads = 0.43;
  double split_by_warps = 4.2;
  double split_by_blocks = 115;
  double gaps = 280;
  double prefetched_gaps = 36;

  // The multiprocessors.
  double sectors = 4.97;
  double requests = 40.9;
  double global_wavefronts = 10;
  double shared_wavefronts = 9.2;
  double unstaged_reads = 9.1e4;
  double issue = 1.22;  ///< Of the integer instructions that the machine can issue meanwhile.

  // A block's life, counted in the bytes that its multiprocessor should move meanwhile.
  double own_sectors = 0.5;  ///< These three are of what the block itself moves, in turn.
  double own_requests = 0.5;
  double own_wavefronts = 11.3;
  double start = 370;
  double waits = 1.4e4;
  double rounds = 490;
  double instructions = 144;  ///< Each of one thread's.

  double large = 0.011;      ///< While a large block computes, few others are there to keep DRAM busy.
  double persistent = 0.01;  ///< The blocks that one is worth besides, if it persists.
  double tail = 1.3;         ///< The lives that the last blocks run out alone.

  // Blocks that reduce.
  double group_merges = 1.44;
  double group_instructions = 0.711;
  double group_indexing = 0.637;
  double group_requests = 14.5;
  double group_stores = 42.7;
  double group_wavefronts = 17.6;
  double group_splits = 0.773;
  double group_latency = 26.5;  ///< In place of `instructions`: a thread's unrolled cells overlap.
  double tile_waits = 1.75e3;
  double scattered = 49;
  double group_waits = 814;
  double loop_waits = 1.15e4;
  double near_waits = 807;
  double shuffles = 432;
  double exchanges = 155;
  double cluster_waits = 1.49e4;
  double clustered = 0.0595;
  double last_wave = 0.668;
  double imbalance = 0.767;
  double one_wave = 0.105;

  // Counted in the bytes that the whole GPU should move meanwhile.
  double launches = 6e6;
  double last_waits = 7.21e6;
};

struct NamedWeight {
  std::string_view name;
  double Weights::*member;
};

/// Loading, printing and fitting all go by this table.
inline constexpr auto named_weights = std::to_array<NamedWeight>({
    {"base", &Weights::base},
    {"read_stretches", &Weights::read_stretches},
    {"read_rows", &Weights::read_rows},
    {"shared_lines", &Weights::shared_lines},
    {"cached_lines", &Weights::cached_lines},
    {"wasted_lines", &Weights::wasted_lines},
    {"wasted_bursts", &Weights::wasted_bursts},
    {"around_l1", &Weights::around_l1},
    {"written", &Weights::written},
    {"write_stretches", &Weights::write_stretches},
    {"write_rows", &Weights::write_rows},
    {"written_lines", &Weights::written_lines},
    {"read_pages", &Weights::read_pages},
    {"written_pages", &Weights::written_pages},
    {"reordered", &Weights::reordered},
    {"in_flight", &Weights::in_flight},
    {"split_by_words", &Weights::split_by_words},
    {"split_by_threads", &Weights::split_by_threads},
    {"split_by_warps", &Weights::split_by_warps},
    {"split_by_blocks", &Weights::split_by_blocks},
    {"gaps", &Weights::gaps},
    {"prefetched_gaps", &Weights::prefetched_gaps},
    {"sectors", &Weights::sectors},
    {"requests", &Weights::requests},
    {"global_wavefronts", &Weights::global_wavefronts},
    {"shared_wavefronts", &Weights::shared_wavefronts},
    {"unstaged_reads", &Weights::unstaged_reads},
    {"issue", &Weights::issue},
    {"own_sectors", &Weights::own_sectors},
    {"own_requests", &Weights::own_requests},
    {"own_wavefronts", &Weights::own_wavefronts},
    {"start", &Weights::start},
    {"waits", &Weights::waits},
    {"rounds", &Weights::rounds},
    {"instructions", &Weights::instructions},
    {"large", &Weights::large},
    {"persistent", &Weights::persistent},
    {"tail", &Weights::tail},
    {"group_merges", &Weights::group_merges},
    {"group_instructions", &Weights::group_instructions},
    {"group_indexing", &Weights::group_indexing},
    {"group_requests", &Weights::group_requests},
    {"group_stores", &Weights::group_stores},
    {"group_wavefronts", &Weights::group_wavefronts},
    {"group_splits", &Weights::group_splits},
    {"group_latency", &Weights::group_latency},
    {"tile_waits", &Weights::tile_waits},
    {"scattered", &Weights::scattered},
    {"group_waits", &Weights::group_waits},
    {"loop_waits", &Weights::loop_waits},
    {"near_waits", &Weights::near_waits},
    {"shuffles", &Weights::shuffles},
    {"exchanges", &Weights::exchanges},
    {"cluster_waits", &Weights::cluster_waits},
    {"clustered", &Weights::clustered},
    {"last_wave", &Weights::last_wave},
    {"imbalance", &Weights::imbalance},
    {"one_wave", &Weights::one_wave},
    {"launches", &Weights::launches},
    {"last_waits", &Weights::last_waits},
});
static_assert(named_weights.size() * sizeof(double) == sizeof(Weights));

/// A weights file: one JSON object, from names to numbers.
std::string to_string(const Weights& weights);

/// Reads such a file. A weight that it leaves out keeps its built-in value, and an unknown one costs a
/// warning.
Weights read_weights(const std::string& path);

/// Those of the `weights_file` setting, which is read once for each path, or else the built-in ones.
Weights weights_in_use();

}  // namespace scalarjit
