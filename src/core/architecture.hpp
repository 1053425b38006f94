#pragma once

#include <string>
#include <string_view>

namespace scalarjit {

/// The blocks that a cluster may have on any whole GPU that has clusters.
inline constexpr int portable_cluster_blocks = 8;

/// A GPU's compute capability, as in 90 for sm_90, or the CPU.
struct Architecture {
  int capability = 90;
  /// A MIG slice may allow fewer.
  int cluster_blocks = portable_cluster_blocks;

  [[nodiscard]] static constexpr Architecture cpu() { return {0, 1}; }
  [[nodiscard]] constexpr bool is_cpu() const { return capability == 0; }

  bool operator==(const Architecture&) const = default;
};

/// The shared memory that a block may have on any GPU, without its kernel asking the driver for more.
inline constexpr int usual_shared_bytes = 48 * 1024;

/// The most that a block is given: all that Hopper and the data-centre Blackwells allow, and elsewhere the
/// usual.
int most_shared_bytes(Architecture architecture);

/// Reads "sm_90", "sm90", "90" or "9.0", "host" for the CPU, and "simulator" for the GPU that it simulates.
Architecture parse_architecture(std::string_view text);

/// For example "sm_90" or "host".
std::string to_string(Architecture architecture);

}  // namespace scalarjit
