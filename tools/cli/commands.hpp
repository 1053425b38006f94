#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "cases/random_cases.hpp"

// The arguments of each subcommand, as typed. A command throws if it fails.

namespace scalarjit::cli {

/// The arguments make no sense, whatever the files and the machine.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct KernelArguments {
  /// The expression, unless a file holds it, and then the operands.
  std::vector<std::string> words;
  std::string expression_file;
  std::string preamble;
  std::string preamble_file;
  std::vector<std::string> scalars;
  std::vector<std::string> kinds;
  std::vector<std::string> operand_names;
  std::vector<std::string> scalar_names;
  bool fast_math = false;
  std::string reduce_axes;
  bool batch_invariant = false;
  std::string out_of_range;
  std::optional<std::string> shape;
  std::string schedule;
  std::string tile;
  int threads = 0;
  bool two_passes = false;
};

struct CaseArguments {
  KernelArguments kernel;
  std::vector<std::string> files;
  std::string fusion;
  int random = 0;
  RandomWork random_work = RandomWork::elementwise;
  std::uint32_t seed = 1;
  std::vector<std::string> only;
  std::string scale;
  bool direct = false;
};

struct SourceArguments {
  CaseArguments cases;
  std::string architecture;
  std::string emit = "cuda";
  bool kernel_only = false;
  std::string output;
};

struct ExplainArguments {
  CaseArguments cases;
  std::string architecture;
  bool json = false;
};

struct RunFileArguments {
  KernelArguments kernel;
  std::vector<std::string> outputs;
  std::vector<std::string> dtypes;
  std::string backend;
};

struct BenchArguments {
  CaseArguments cases;
  std::string backend = "cuda";
  bool graph = false;
  bool compile_times = false;
  bool json = false;
};

struct ListArguments {
  bool json = false;
};

struct WarmArguments {
  CaseArguments cases;
  std::vector<std::string> architectures;
  bool checks = false;
};

struct DoctorArguments {
  CaseArguments cases;
  std::vector<std::string> architectures;
};

void source(const SourceArguments& arguments);
void explain(const ExplainArguments& arguments);
void print_cases(const CaseArguments& arguments);
void run(const RunFileArguments& arguments);
void bench(const BenchArguments& arguments);
void cache_list(const ListArguments& arguments);
void cache_clear();
void cache_warm(const WarmArguments& arguments);
void doctor(const DoctorArguments& arguments);

}  // namespace scalarjit::cli
