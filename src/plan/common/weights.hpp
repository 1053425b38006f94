#pragma once

#include <array>
#include <string>
#include <string_view>

namespace scalarjit {

/// What each count of a Demand costs, where a memcpy's time for one byte is 1. A weight has its count's name.
struct Weights {
  // DRAM.
  double base = 0.814;  ///< Of a byte that is only read, in one long stretch.
  double read_stretches = 1.59;
  double read_rows = 6.87;
  double shared_lines = 0.00987;
  double cached_lines = 0.038;
  double wasted_lines = 0.182;
  double wasted_bursts = 0.0208;
  double around_l1 = 0.037;
  double written = 0.188;
  double write_stretches = 38.8;
  double write_rows = 3.9;
  double written_lines = 0.00577;
  double read_pages = 29.9;
  double written_pages = 27.9;
  double reordered = 0.0389;
  double in_flight = 2.74e-7;  ///< The more bytes that are in flight, the less of them share a DRAM page.

  // Sectors that are written in parts.
  double split_by_words = 12;
  double split_by_threads = 0.98;
  double split_by_warps = 4.56;
  double split_by_blocks = 97.3;
  double gaps = 201;
  double prefetched_gaps = 34.9;

  // The multiprocessors.
  double sectors = 5.5;
  double stored_sectors = 19;
  double requests = 27.2;
  double global_wavefronts = 17;
  double shared_wavefronts = 12.4;
  double unstaged_reads = 1.04e5;
  double row_room = 2.68e6;   ///< A short stretch takes whole lines of L1.
  double issue = 1.04;        ///< Of the integer instructions that the machine can issue meanwhile.
  double many_warps = 0.378;  ///< What a block of over 512 threads adds, since its warps wait together.

  // A block's life, counted in the bytes that its multiprocessor should move meanwhile.
  double own_sectors = 0.726;  ///< These three are of what the block itself moves, in turn.
  double own_requests = 0.332;
  double own_wavefronts = 11;
  double start = 3.08e3;
  double waits = 1.79e4;
  double rounds = 119;
  double instructions = 109;  ///< Each of one thread's.
  double row_ends = 2.78;     ///< A few warps run them, while the block keeps its place.

  double large = 0.00291;      ///< While a large block computes, few others are there to keep DRAM busy.
  double persistent = 0.0856;  ///< The blocks that one is worth besides, if it persists.
  double tail = 0.188;         ///< The lives that the last blocks run out alone.

  // Blocks that reduce.
  double group_merges = 1.48;
  double group_instructions = 0.79;
  double group_indexing = 0.799;
  double group_requests = 18.7;
  double group_stores = 53.3;
  double group_wavefronts = 10.9;
  double group_splits = 4.9;
  double group_latency = 35.1;  ///< In place of `instructions`: a thread's unrolled cells overlap.
  double tile_waits = 4.41e3;
  double scattered = 53.8;
  double group_waits = 844;
  double loop_waits = 1.35e4;
  double near_waits = 1.53e4;
  double shuffles = 1.49e3;
  double exchanges = 233;
  double cluster_waits = 2.12e4;
  double clustered = 0.0402;
  double last_wave = 0.135;
  double imbalance = 0.422;
  double one_wave = 0.0103;
  double cascades = 0.0968;

  // Counted in the bytes that the whole GPU should move meanwhile.
  double launches = 1.3e7;
  double last_waits = 8.56e6;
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
    {"stored_sectors", &Weights::stored_sectors},
    {"requests", &Weights::requests},
    {"global_wavefronts", &Weights::global_wavefronts},
    {"shared_wavefronts", &Weights::shared_wavefronts},
    {"unstaged_reads", &Weights::unstaged_reads},
    {"row_room", &Weights::row_room},
    {"issue", &Weights::issue},
    {"many_warps", &Weights::many_warps},
    {"own_sectors", &Weights::own_sectors},
    {"own_requests", &Weights::own_requests},
    {"own_wavefronts", &Weights::own_wavefronts},
    {"start", &Weights::start},
    {"waits", &Weights::waits},
    {"rounds", &Weights::rounds},
    {"instructions", &Weights::instructions},
    {"row_ends", &Weights::row_ends},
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
    {"cascades", &Weights::cascades},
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
