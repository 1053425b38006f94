#pragma once

#include "cli/commands.hpp"

namespace scalarjit::cli {

struct TuneArguments {
  CaseArguments cases;
  std::string backend = "cuda";
  int plans = 16;
  double seconds = 600;
  std::vector<std::string> timings;
  std::string retimed;
  std::string saved_timings;
  std::vector<std::string> fitted;
  std::string output;
};

void tune(const TuneArguments& arguments);

}  // namespace scalarjit::cli
