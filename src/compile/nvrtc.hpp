#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compile/recipe.hpp"
#include "core/architecture.hpp"

namespace scalarjit {

struct NvrtcInfo {
  int major = 0;
  int minor = 0;
  std::string path;
  /// Rising, from sm_75 on.
  std::vector<Architecture> architectures;
};

/// Loads NVRTC on first use. Throws if there is none.
const NvrtcInfo& nvrtc_info();

enum class NvrtcOutput : std::uint8_t {
  loadable,  ///< A cubin, or PTX for a GPU newer than NVRTC.
  cubin,
  ptx,
};

/// Needs no GPU. Throws if NVRTC cannot make this output for this architecture.
Recipe nvrtc_recipe(KernelSource source, Architecture architecture,
                    NvrtcOutput output = NvrtcOutput::loadable);

}  // namespace scalarjit
