#include "compile/nvrtc.hpp"

#include <memory>
#include <utility>

#include "compile/diagnostics.hpp"
#include "compile/isolation.hpp"
#include "compile/nvrtc_library.hpp"
#include "core/fail.hpp"
#include "core/immortal.hpp"

namespace scalarjit {
namespace {

/// NVRTC recurses on nested operators, at about 2.5 KB a level, and one byte of text can open a level.
std::size_t nvrtc_stack_bytes(const KernelSource& source) {
  return (std::size_t{16} << 20U) + 4096 * (source.expression.size() + source.preamble.size());
}

std::string build_with_nvrtc(const Recipe& recipe) {
  const auto& nvrtc = immortal<NvrtcLibrary>();
  nvrtcProgram program = nullptr;
  nvrtc.check(
      nvrtc.create_program(&program, recipe.text.c_str(), recipe.file_name.c_str(), 0, nullptr, nullptr),
      "nvrtcCreateProgram");
  const std::unique_ptr<nvrtcProgram, decltype(nvrtc.destroy_program)> owner(&program, nvrtc.destroy_program);

  std::vector<const char*> options;
  options.reserve(recipe.options.size());
  for (const std::string& option : recipe.options) options.push_back(option.c_str());
  nvrtcResult result = NVRTC_SUCCESS;
  {
    const SignalGuard signals(reinterpret_cast<const void*>(nvrtc.compile_program));
    run_with_stack(nvrtc_stack_bytes(recipe.source), [&] {
      result = nvrtc.compile_program(program, static_cast<int>(options.size()), options.data());
    });
  }

  const auto fetch = [&](auto get_size, auto get_bytes, const char* call) {
    std::size_t size = 0;
    nvrtc.check(get_size(program, &size), call);
    std::string bytes(size, '\0');
    nvrtc.check(get_bytes(program, bytes.data()), call);
    return bytes;
  };
  // The size of a text counts its final zero.
  const auto text_of = [](const std::string& bytes) { return bytes.substr(0, bytes.find('\0')); };

  if (result != NVRTC_SUCCESS) {
    const std::string log = text_of(fetch(nvrtc.log_size, nvrtc.log, "nvrtcGetProgramLog"));
    if (result == NVRTC_ERROR_COMPILATION) throw explain_compile_log(recipe.source, log);
    fail(result == NVRTC_ERROR_OUT_OF_MEMORY ? ErrorCode::out_of_memory : ErrorCode::driver,
         "nvrtcCompileProgram failed: {}\n{}", nvrtc.error_string(result), log);
  }
  if (recipe.target.starts_with("sm_")) return fetch(nvrtc.cubin_size, nvrtc.cubin, "nvrtcGetCUBIN");
  return text_of(fetch(nvrtc.ptx_size, nvrtc.ptx, "nvrtcGetPTX"));
}

/// A cubin runs on later minor versions of its architecture, and PTX on everything later.
std::string nvrtc_target(const NvrtcInfo& info, Architecture architecture, NvrtcOutput output) {
  int nearest = 0;
  for (const Architecture known : info.architectures) {
    if (known.capability <= architecture.capability) nearest = known.capability;
  }
  const bool has_cubin = nearest / 10 == architecture.capability / 10;
  if (nearest == 0 || (output == NvrtcOutput::cubin && !has_cubin)) {
    std::string known;
    for (const Architecture each : info.architectures) known += ' ' + to_string(each);
    fail(ErrorCode::unavailable, "NVRTC {}.{} cannot compile for {}; it knows{}", info.major, info.minor,
         to_string(architecture), known);
  }
  return fmt::format("{}_{}", has_cubin && output != NvrtcOutput::ptx ? "sm" : "compute", nearest);
}

}  // namespace

Recipe nvrtc_recipe(KernelSource source, Architecture architecture, NvrtcOutput output) {
  const NvrtcInfo& info = nvrtc_info();
  Recipe recipe;
  recipe.compiler = fmt::format("NVRTC {}.{}", info.major, info.minor);
  recipe.target = nvrtc_target(info, architecture, output);
  recipe.text = source.text;
  recipe.file_name = dump_source(source);
  recipe.options = {"--gpu-architecture=" + recipe.target, "--std=c++17",
                    "--device-as-default-execution-space",
                    source.fast_math ? "--use_fast_math" : "--fmad=false"};
  const std::pair version(info.major, info.minor);
  if (version >= std::pair(12, 4)) recipe.options.emplace_back("--minimal");
  // NVRTC's own cache initialises the driver, after which a forked child cannot use CUDA.
  if (version >= std::pair(12, 9)) recipe.options.emplace_back("--no-cache");
  if (is_dumped(recipe)) recipe.options.emplace_back("--generate-line-info");
  recipe.source = std::move(source);
  recipe.build = build_with_nvrtc;
  return recipe;
}

}  // namespace scalarjit
