#include "compile/host_compiler.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <embedded/cpu.hpp>
#include <embedded/host.hpp>
#include <map>
#include <mutex>
#include <system_error>
#include <utility>

#include "compile/diagnostics.hpp"
#include "compile/files.hpp"
#include "compile/spawn.hpp"
#include "core/fail.hpp"
#include "core/immortal.hpp"
#include "core/sanitizer.hpp"
#include "scalarjit/options.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit {
namespace {

struct CompilerRun {
  bool succeeded = false;
  std::string output;
  int signal = 0;
};

CompilerRun run_host_compiler(std::vector<std::string> arguments, const ScratchFolder& scratch) {
  arguments.insert(arguments.begin(), settings().host_compiler);
  // The log is parsed, so it must be in English.
  std::vector<std::string> environment = {"LC_ALL=C"};
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("LC_ALL=")) environment.emplace_back(*entry);
  }

  const std::string log = scratch.path() + "/log";
  Spawn spawn;
  spawn.log_to(log);
  const auto [error, status] = spawn.run(arguments, std::move(environment));
  if (error != 0) {
    fail(ErrorCode::unavailable,
         "kernels for the CPU need a C++ compiler, and '{}' cannot be run: {}; install g++ (as in "
         "'apt-get install g++'), or set SCALARJIT_CXX to the path of g++ or clang++",
         arguments[0], std::generic_category().message(error));
  }
  return {status == 0, read_regular_file(log).value_or(""), WIFSIGNALED(status) ? WTERMSIG(status) : 0};
}

std::string build_on_host(const Recipe& recipe) {
  const ScratchFolder scratch;
  const std::string input = scratch.path() + "/kernel.cpp";
  const std::string output = scratch.path() + "/kernel.so";
  replace_file(input, recipe.text);
  std::vector<std::string> arguments = recipe.options;
  arguments.insert(arguments.end(), {input, "-o", output});

  const CompilerRun run = run_host_compiler(std::move(arguments), scratch);
  std::optional<std::string> binary = read_regular_file(output);
  if (run.signal != 0)
    fail(ErrorCode::driver, "the host backend's compiler was ended by signal {}", run.signal);
  if (!run.succeeded || !binary) throw explain_compile_log(recipe.source, run.output);
  return std::move(*binary);
}

/// What a kernel for the CPU may use beyond its architecture's baseline.
struct CpuFeatures {
  /// The level x86-64-v3, with AVX2 and FMA. Stopping there gives all such processors the same kernels and
  /// bits.
  bool has_avx2 = false;
  /// All the functions of templates/cpu/vector_math.hpp, which came with glibc 2.35.
  bool has_vector_math = false;

  CpuFeatures() {
#ifdef __x86_64__
    has_avx2 =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    void* const library = has_avx2 ? dlopen("libmvec.so.1", RTLD_LAZY | RTLD_LOCAL) : nullptr;
    has_vector_math = library != nullptr && dlsym(library, "_ZGVdN8v_erff") != nullptr;
#endif
  }
};

/// None of these options changes a result.
void optimise_for_cpu(Recipe& recipe, bool is_clang) {
  const CpuFeatures& features = immortal<CpuFeatures>();
  recipe.options.insert(recipe.options.end(), {"-fno-math-errno", "-fno-trapping-math", "-DSCALARJIT_CPU"});
  if (!has_address_sanitizer && !has_thread_sanitizer) recipe.options.emplace_back("-O3");
  // These passes turn choices into branches, which g++ then cannot vectorise.
  if (!is_clang)
    recipe.options.insert(recipe.options.end(), {"-fno-thread-jumps", "-fno-tree-sink", "-fno-tree-pre"});
  // And this one turns a strip's copy into a string instruction, which is slow to start.
  if (!is_clang) recipe.options.emplace_back("-fno-tree-loop-distribute-patterns");
  if (has_thread_sanitizer) recipe.options.emplace_back("-fsanitize=thread");
  if (features.has_avx2) {
    recipe.target += "-v3";
    recipe.options.emplace_back("-march=x86-64-v3");
  }
  if (features.has_vector_math) {
    recipe.text.insert(0, embedded::vector_math);
    recipe.options.insert(recipe.options.end(), {"-Wl,--no-as-needed", "-l:libmvec.so.1"});
  }
}

struct HostCompilerVersions {
  std::mutex mutex;
  std::map<std::string, std::string> by_program;
};

}  // namespace

std::string host_compiler_version() {
  const std::string program = settings().host_compiler;
  auto& versions = immortal<HostCompilerVersions>();
  const std::lock_guard lock(versions.mutex);
  std::string& version = versions.by_program[program];
  if (version.empty()) {
    const CompilerRun run = run_host_compiler({"--version"}, ScratchFolder());
    if (!run.succeeded || run.output.empty()) {
      fail(ErrorCode::unavailable, "'{} --version' failed; set SCALARJIT_CXX to g++ or clang++\n{}", program,
           run.output);
    }
    version = run.output.substr(0, run.output.find('\n'));
  }
  return version;
}

Recipe host_recipe(KernelSource source) {
  utsname system{};
  uname(&system);
  Recipe recipe;
  recipe.compiler = host_compiler_version();
  recipe.target = fmt::format("host-{}", static_cast<const char*>(system.machine));
  recipe.file_name = dump_source(source);
  recipe.text = fmt::format("{}{}#line 1 {:?}\n{}\nSCALARJIT_HOST_ENTRY(sj_host_run, {})\n", embedded::shim,
                            embedded::shim_math, recipe.file_name, source.text, source.name);
  if (!source.fallback_name.empty())
    recipe.text += fmt::format("SCALARJIT_HOST_ENTRY(sj_host_run_fallback, {})\n", source.fallback_name);
  // Hidden visibility keeps two kernels' templates of the same name apart.
  recipe.options = {
      "-std=c++17", "-O1",   "-ffp-contract=off", "-fno-strict-aliasing", "-fwrapv", "-fno-exceptions",
      "-w",         "-fPIC", "-shared",           "-fvisibility=hidden"};
  // The shim guards each division. clang's own assembler would skip that, and g++ would turn one by a
  // constant 0 into a trap.
  const bool is_clang = recipe.compiler.find("clang") != std::string::npos;
  recipe.options.emplace_back(is_clang ? "-fno-integrated-as" : "-fno-isolate-erroneous-paths-dereference");
  if (has_address_sanitizer) {
    recipe.options.insert(recipe.options.end(),
                          {"-fsanitize=address,alignment", "-fno-sanitize-recover=all"});
    // The same checks as calls, which compile in half the time.
    if (!is_clang) recipe.options.emplace_back("--param=asan-instrumentation-with-call-threshold=0");
  }
  // clang++ leaves a sanitizer's own symbols for the program to supply.
  if (!(has_address_sanitizer || has_thread_sanitizer) || !is_clang) {
    recipe.options.emplace_back("-Wl,--no-undefined");
  }
  if (source.schedule == name_of(Schedule::loops)) optimise_for_cpu(recipe, is_clang);
  if (is_dumped(recipe)) recipe.options.emplace_back("-g");
  recipe.source = std::move(source);
  recipe.build = build_on_host;
  return recipe;
}

}  // namespace scalarjit
