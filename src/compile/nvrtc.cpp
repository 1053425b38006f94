#include "compile/nvrtc.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "compile/diagnostics.hpp"
#include "compile/nvrtc_library.hpp"
#include "compile/signal_guard.hpp"
#include "compile/worker_pool.hpp"
#include "core/fail.hpp"
#include "core/immortal.hpp"
#include "core/log.hpp"

namespace scalarjit {
namespace {

/// NVRTC recurses on nested operators, at about 2.5 KB a level, and one byte of text can open a level.
std::size_t nvrtc_stack_bytes(const KernelSource& source) {
  return (std::size_t{16} << 20U) + 4096 * (source.expression.size() + source.preamble.size());
}

NvrtcReply run_anywhere(const NvrtcLibrary& nvrtc, const NvrtcJob& job) {
  if (std::optional<NvrtcReply> reply = run_in_worker(nvrtc.info, job)) return std::move(*reply);
  log_message(LogLevel::info, "NVRTC runs inside this process, since no worker process can be had");
  const SignalGuard signals(reinterpret_cast<const void*>(nvrtc.version));
  return run_nvrtc_job(nvrtc.handle(), job);
}

std::string build_with_nvrtc(const Recipe& recipe) {
  const auto& nvrtc = immortal<NvrtcLibrary>();
  std::error_code no_folder;
  NvrtcReply reply = run_anywhere(nvrtc, {.folder = std::filesystem::current_path(no_folder),
                                          .file_name = recipe.file_name,
                                          .text = recipe.text,
                                          .options = recipe.options,
                                          .wants_cubin = recipe.target.starts_with("sm_"),
                                          .stack_bytes = nvrtc_stack_bytes(recipe.source)});
  const auto result = static_cast<nvrtcResult>(reply.result);
  if (result == NVRTC_SUCCESS) return std::move(reply.bytes);
  if (result == NVRTC_ERROR_COMPILATION) throw explain_compile_log(recipe.source, reply.bytes);
  fail(result == NVRTC_ERROR_OUT_OF_MEMORY ? ErrorCode::out_of_memory : ErrorCode::driver,
       "nvrtcCompileProgram failed: {}\n{}", nvrtc.error_string(result), reply.bytes);
}

/// The GPUs of Jetson and DRIVE boards, whose numbers lie among those of cards that they share no code with.
bool is_system_on_chip(Architecture architecture) {
  return std::ranges::count(std::array{87, 88, 101, 110}, architecture.capability) > 0;
}

}  // namespace

bool can_run(Architecture gpu, Architecture built, NvrtcOutput output) {
  if (built == gpu) return true;
  if (built.capability > gpu.capability || is_system_on_chip(built)) return false;
  return output == NvrtcOutput::ptx ||
         (built.capability / 10 == gpu.capability / 10 && !is_system_on_chip(gpu));
}

std::string nvrtc_target(const NvrtcInfo& info, Architecture architecture, NvrtcOutput output) {
  for (const NvrtcOutput form : {NvrtcOutput::cubin, NvrtcOutput::ptx}) {
    if (output != NvrtcOutput::loadable && output != form) continue;
    const auto nearest = std::find_if(info.architectures.rbegin(), info.architectures.rend(),
                                      [&](Architecture known) { return can_run(architecture, known, form); });
    if (nearest == info.architectures.rend()) continue;
    return fmt::format("{}_{}", form == NvrtcOutput::cubin ? "sm" : "compute", nearest->capability);
  }
  std::string known;
  for (const Architecture each : info.architectures) known += ' ' + to_string(each);
  fail(ErrorCode::unavailable, "NVRTC {}.{} cannot compile for {}; it knows{}", info.major, info.minor,
       to_string(architecture), known);
}

Recipe nvrtc_recipe_of(int major, int minor, std::string target, KernelSource source) {
  Recipe recipe;
  recipe.compiler = fmt::format("NVRTC {}.{}", major, minor);
  recipe.target = std::move(target);
  recipe.text = source.text;
  recipe.file_name = dump_source(source);
  recipe.options = {"--gpu-architecture=" + recipe.target, "--std=c++17",
                    "--device-as-default-execution-space"};
  if (source.fast_math) recipe.options.emplace_back("--use_fast_math");
  if (!source.fast_math || source.rounds_alike) recipe.options.emplace_back("--fmad=false");
  if (source.fast_math && source.rounds_alike) recipe.options.emplace_back("--prec-div=true");
  const std::pair version(major, minor);
  // It saves time by leaving out the functions for textures.
  const bool uses_textures =
      std::ranges::any_of(std::array{"tex1D", "tex2D", "tex3D", "texCubemap"},
                          [&](const char* name) { return source.text.find(name) != std::string::npos; });
  if (version >= std::pair(12, 4) && !uses_textures) recipe.options.emplace_back("--minimal");
  // NVRTC's own cache initialises the driver, after which a forked child cannot use CUDA.
  if (version >= std::pair(12, 9)) recipe.options.emplace_back("--no-cache");
  if (is_dumped(recipe)) recipe.options.emplace_back("--generate-line-info");
  recipe.source = std::move(source);
  recipe.build = build_with_nvrtc;
  return recipe;
}

Recipe nvrtc_recipe(KernelSource source, Architecture architecture, NvrtcOutput output) {
  const NvrtcInfo& info = nvrtc_info();
  return nvrtc_recipe_of(info.major, info.minor, nvrtc_target(info, architecture, output), std::move(source));
}

}  // namespace scalarjit
