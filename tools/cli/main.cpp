#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/commands.hpp"
#include "scalarjit/settings.hpp"
#include "tune/command.hpp"

namespace scalarjit::cli {
namespace {

enum ExitStatus { exit_done = 0, exit_failed = 1, exit_usage = 2 };

constexpr const char* operand_help =
    "The expression, then each operand as DTYPE[:STRIDES][@OFFSET]. One with a shape of its own is "
    "DTYPE[4,8]";

CLI::App& add_command(CLI::App& parent, const char* name, const char* description,
                      const std::string& example) {
  return *parent.add_subcommand(name, description)->footer("Example:\n  scalarjit " + example);
}

/// Each use takes one word, so that the operands may follow it.
CLI::Option* add_repeated(CLI::App& command, const char* name, std::vector<std::string>& values,
                          const char* help) {
  return command.add_option(name, values, help)->allow_extra_args(false);
}

/// Arguments that live as long as the command, which runs `action` on them.
template <class Arguments>
Arguments& on_arguments(CLI::App& command, void (*action)(const Arguments&)) {
  const auto arguments = std::make_shared<Arguments>();
  command.callback([arguments, action] { action(*arguments); });
  return *arguments;
}

void add_kernel_options(CLI::App& command, KernelArguments& arguments, const char* words_help) {
  command.add_option("words", arguments.words, words_help)->type_name("");
  command
      .add_option_function<std::string>(
          "--shape", [&](const std::string& text) { arguments.shape = text; },
          "The call's shape, as in 4,8 or 4x8 or (4, 8)")
      ->type_name("SHAPE");
  command.add_option("--expr-file", arguments.expression_file, "Read the expression from a file")
      ->type_name("FILE");
  auto* preamble =
      command.add_option("--preamble", arguments.preamble, "Helper functions for the expression");
  command.add_option("--preamble-file", arguments.preamble_file, "Read them from a file")
      ->type_name("FILE")
      ->excludes(preamble);
  add_repeated(command, "-s,--scalar", arguments.scalars, "The next of s0, s1, ..., as in f32=2.5")
      ->type_name("[DTYPE=]VALUE");
  add_repeated(command, "--kinds", arguments.kinds,
               "Of x0, x1, ...: automatic, in, out, inout, indexed, indexed_out, raw or raw_out")
      ->type_name("KIND,...")
      ->delimiter(',');
  add_repeated(command, "--operand-names", arguments.operand_names,
               "Names for x0, x1, ..., as in y,x for 'y = a * x'")
      ->type_name("NAME,...")
      ->delimiter(',');
  add_repeated(command, "--scalar-names", arguments.scalar_names, "Names for s0, s1, ...")
      ->type_name("NAME,...")
      ->delimiter(',');
  command.add_flag("--fast-math", arguments.fast_math, "Allow fused multiply-add and approximate functions");
  command
      .add_option("--reduce-axes", arguments.reduce_axes,
                  "The axes that reductions run along, as in 0,2 or -1 or all")
      ->type_name("AXES");
  command.add_flag("--batch-invariant", arguments.batch_invariant,
                   "Give a group the same bits however many others there are");
  command
      .add_option("--out-of-range", arguments.out_of_range,
                  "What a GPU does about a bad coordinate (default: stop)")
      ->type_name("stop|report");
  command.add_option("--schedule", arguments.schedule, "Force memcpy, direct, tiled, reduction or scan")
      ->type_name("NAME");
  command.add_option("--tile", arguments.tile, "Force the tile: an extent for each merged axis")
      ->type_name("SHAPE");
  command.add_option("--threads", arguments.threads, "Force the threads in a block");
  command.add_flag("--two-passes", arguments.two_passes,
                   "Allow a first pass through a workspace, where it is faster");
}

void add_case_options(CLI::App& command, CaseArguments& arguments) {
  add_kernel_options(command, arguments.kernel, operand_help);
  add_repeated(command, "--cases", arguments.files, "A case file, in place of the expression")
      ->type_name("FILE");
  command.add_option("--fusion", arguments.fusion, "A saved fusion, each of whose kernels is a case")
      ->type_name("FILE");
  auto* random = command.add_option("--random", arguments.random, "This many random cases")
                     ->check(CLI::Range(1, 1'000'000).description(""));
  command.add_option("--seed", arguments.seed, "Their seed (default: 1)")->needs(random);
  const auto add_work = [&](const std::string& name, RandomWork work) {
    return command
        .add_flag_callback(
            "--" + name, [&arguments, work] { arguments.random_work = work; },
            "Draw " + name + " in place of elementwise cases")
        ->needs(random);
  };
  CLI::Option* reductions = add_work("reductions", RandomWork::reductions);
  CLI::Option* scans = add_work("scans", RandomWork::scans)->excludes(reductions);
  CLI::Option* windows = add_work("windows", RandomWork::windows)->excludes(reductions, scans);
  add_work("mixed-axes", RandomWork::mixed_axes)->excludes(reductions, scans, windows);
  add_repeated(command, "--only", arguments.only, "Pick cases by name, family or part of a name")
      ->delimiter(',');
  command.add_option("--scale", arguments.scale, "Shrink each case to this traffic, as in 64KB")
      ->type_name("SIZE");
  command.add_flag("--direct", arguments.direct,
                   "Take the direct call's kernel in place of the prepared one");
}

void add_inspecting_commands(CLI::App& app) {
  constexpr const char* architecture_help = "The architecture (default: the GPU's, or sm_90)";
  CLI::App& source_command = add_command(app, "source", "Print a kernel as CUDA C++, IR, PTX or a cubin",
                                         "source '*x0 = *x1' --shape 4096,4096 f16 f32:1,4096 --arch sm_90");
  SourceArguments& shown = on_arguments(source_command, source);
  add_case_options(source_command, shown.cases);
  source_command.add_option("--arch", shown.architecture, architecture_help);
  source_command.add_option("--emit", shown.emit, "What to print (default: cuda)")
      ->transform(CLI::IsMember({"cuda", "ir", "ptx", "cubin"}, CLI::ignore_case));
  source_command.add_flag("--kernel-only", shown.kernel_only,
                          "Leave out the library, and print only what was generated");
  source_command.add_option("-o,--output", shown.output, "Write to a file")->type_name("FILE");

  CLI::App& explain_command = add_command(app, "explain", "Show the plan for a call, and why",
                                          "explain '*x0 = *x1' --shape 4096,4096 f16 f32:1,4096");
  ExplainArguments& explained = on_arguments(explain_command, explain);
  add_case_options(explain_command, explained.cases);
  explain_command.add_option("--arch", explained.architecture, architecture_help);
  explain_command.add_flag("--json", explained.json, "Print one JSON object a case");

  CLI::App& cases_command =
      add_command(app, "cases", "Print cases as a case file (default: the everyday suite)",
                  "cases --random 10 --seed 7 --scale 1MB");
  add_case_options(cases_command, on_arguments(cases_command, print_cases));
}

void add_running_commands(CLI::App& app) {
  CLI::App& run_command = add_command(app, "run", "Run an expression on .npy files",
                                      "run '*x0 = s0 * *x1 + *x2' a.npy b.npy -s f32=2 -o sum.npy");
  RunFileArguments& files = on_arguments(run_command, run);
  add_kernel_options(run_command, files.kernel,
                     "The expression, then a file for each operand that it only reads");
  add_repeated(run_command, "-o,--output", files.outputs, "The file of the next operand that it writes")
      ->type_name("FILE");
  add_repeated(run_command, "--dtype", files.dtypes, "The next output's type (default: the result's)")
      ->type_name("DTYPE");
  run_command.add_option("--backend", files.backend,
                         "cuda, cuda:N, host or simulator (default: the GPU, if there is one)");

  CLI::App& bench_command =
      add_command(app, "bench", "Check cases and time them beside memcpy (default: the everyday suite)",
                  "bench --only permute");
  BenchArguments& timed = on_arguments(bench_command, bench);
  add_case_options(bench_command, timed.cases);
  bench_command.add_option("--backend", timed.backend, "cuda, cuda:N, host or simulator (default: cuda)");
  bench_command.add_flag("--graph", timed.graph, "Time replays of a CUDA graph, as small cases need");
  bench_command.add_flag("--compile-times", timed.compile_times, "Also time a cold compile of each case");
  bench_command.add_flag("--json", timed.json, "Print one JSON object a case");
}

void add_tuning_command(CLI::App& app) {
  CLI::App& command =
      add_command(app, "tune", "Time many plans on this GPU, and fit the planner's weights to them",
                  "tune -o weights.json");
  TuneArguments& arguments = on_arguments(command, tune);
  add_case_options(command, arguments.cases);
  command.add_option("--backend", arguments.backend, "cuda, cuda:N, host or simulator (default: cuda)");
  command.add_option("--plans", arguments.plans, "The plans to time for each case (default: 16)")
      ->check(CLI::Range(1, 10'000).description(""));
  command.add_option("--seconds", arguments.seconds, "Begin no case after this long (default: 600)")
      ->check(CLI::PositiveNumber.description(""));
  add_repeated(command, "--timings", arguments.timings, "Saved timings, to which named cases add")
      ->type_name("FILE");
  command.add_option("--retime", arguments.retimed, "Time again just the plans of these saved timings")
      ->type_name("FILE");
  command.add_option("--save-timings", arguments.saved_timings, "Save all the timings")->type_name("FILE");
  add_repeated(command, "--fit", arguments.fitted, "Fit only these weights")
      ->type_name("NAME,...")
      ->delimiter(',');
  command.add_option("-o,--output", arguments.output, "Write the fitted weights")->type_name("FILE");
}

void add_upkeep_commands(CLI::App& app) {
  CLI::App& cache = add_command(app, "cache", "Look after the disk cache", "cache list");
  cache.require_subcommand(1);
  CLI::App& list =
      add_command(cache, "list", "Show the entries, the one used last first", "cache list --json");
  list.add_flag("--json", on_arguments(list, cache_list).json, "Print one JSON object an entry");
  add_command(cache, "clear", "Remove the entries, and no other file", "cache clear").callback(cache_clear);

  CLI::App& warm = add_command(cache, "warm", "Compile cases into the cache, with or without a GPU",
                               "cache warm --cases cache/common-copies.json --arch sm_80,sm_90");
  WarmArguments& warmed = on_arguments(warm, cache_warm);
  add_case_options(warm, warmed.cases);
  add_repeated(warm, "--arch", warmed.architectures, "The architectures, or host (default: the GPU's)")
      ->delimiter(',');
  warm.add_flag("--checks", warmed.checks,
                "Also the kernels that bench checks with, so that it needs no NVRTC");

  CLI::App& doctor_command = add_command(
      app, "doctor", "Check NVRTC, the driver, the GPUs, and that the cache is enough for some cases",
      "doctor --cases calls.json");
  DoctorArguments& examined = on_arguments(doctor_command, doctor);
  add_repeated(doctor_command, "--cases", examined.cases.files, "A case file whose kernels must be cached")
      ->type_name("FILE");
  add_repeated(doctor_command, "--arch", examined.architectures,
               "For these architectures, or host (default: the GPU's)")
      ->delimiter(',')
      ->needs("--cases");
  doctor_command
      .add_flag("--direct", examined.cases.direct,
                "Take the direct call's kernel in place of the prepared one")
      ->needs("--cases");
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Turns a scalar expression and strided shapes into a CUDA kernel.", "scalarjit");
  app.footer("Example:\n  scalarjit explain '*x0 = *x1' --shape 4096,4096 f16 f32:1,4096");
  app.set_version_flag("--version", version());
  app.require_subcommand(0, 1);
  add_inspecting_commands(app);
  add_running_commands(app);
  add_tuning_command(app);
  add_upkeep_commands(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? exit_done : exit_usage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return exit_usage;
  }
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
  return exit_done;
}

}  // namespace
}  // namespace scalarjit::cli

int main(int argc, char** argv) {
  namespace cli = scalarjit::cli;
  try {
    return cli::run_command_line(argc, argv);
  } catch (const cli::UsageError& error) {
    std::cerr << "scalarjit: " << error.what() << "\nRun with --help for more information.\n";
    return cli::exit_usage;
  } catch (const std::bad_alloc&) {
    std::cerr << "scalarjit: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "scalarjit: " << error.what() << '\n';
  }
  return cli::exit_failed;
}
