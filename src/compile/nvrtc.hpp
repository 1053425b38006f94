#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compile/recipe.hpp"
#include "core/architecture.hpp"

namespace scalarjit {

struct NvrtcInfo {
  int major = 0;
  int minor = 0;
  /// As the loader found it, and then the real paths of the library and of its builtins.
  std::string path;
  std::string file;
  std::string builtins;
  /// Rising, from sm_75 on.
  std::vector<Architecture> architectures;
};

/// The value of Settings::nvrtc that acts as if none were installed.
inline constexpr std::string_view no_nvrtc = "none";

/// Loads NVRTC on first use. Throws if there is none.
const NvrtcInfo& nvrtc_info();

/// Whether this is a machine without NVRTC. Throws if the one that the settings name cannot be loaded.
bool is_nvrtc_absent();

/// Whether NVRTC is 12.0, which refuses more than 4 KB of parameters.
bool nvrtc_limits_parameters();

enum class NvrtcOutput : std::uint8_t {
  loadable,  ///< A cubin, or PTX for a GPU newer than NVRTC.
  cubin,
  ptx,
};

/// Whether a GPU can run a cubin, or PTX, that was made for `built`.
bool can_run(Architecture gpu, Architecture built, NvrtcOutput output);

/// The best that this NVRTC can make for a GPU, as in "sm_90" or "compute_90". Throws if there is none.
std::string nvrtc_target(const NvrtcInfo& info, Architecture architecture, NvrtcOutput output);

/// The recipe of any version, loaded or not.
Recipe nvrtc_recipe_of(int major, int minor, std::string target, KernelSource source);

/// Needs no GPU. Throws if NVRTC cannot make this output for this architecture.
Recipe nvrtc_recipe(KernelSource source, Architecture architecture,
                    NvrtcOutput output = NvrtcOutput::loadable);

}  // namespace scalarjit
