#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "bench/workbench.hpp"
#include "cache/folder.hpp"
#include "cli/arguments.hpp"
#include "cli/json_line.hpp"
#include "cli/warming_backend.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit::cli {
namespace {

std::string required_cache_folder() {
  std::string folder = settings().cache_dir;
  if (folder.empty()) fail(ErrorCode::io, "there is no cache folder; set SCALARJIT_CACHE_DIR or HOME");
  return folder;
}

std::string on_one_line(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' '; }, ' ');
  return text;
}

}  // namespace

void cache_list(const ListArguments& arguments) {
  const std::string folder = required_cache_folder();
  const std::vector<CacheListing> entries = list_cache(folder);
  constexpr auto row = "{:20}  {:>8}  {:12} {:8} {:16} {}\n";
  if (!arguments.json && !entries.empty())
    std::cout << fmt::format(row, "last use", "bytes", "target", "schedule", "types", "expression");
  std::int64_t total = 0;
  for (const CacheListing& entry : entries) {
    const std::string last_use =
        fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(entry.last_use)));
    total += entry.bytes;
    if (arguments.json) {
      std::cout << json_line({{"file", entry.file},
                              {"bytes", entry.bytes},
                              {"last_use", last_use},
                              {"readable", entry.readable},
                              {"kernel", entry.name},
                              {"expr", entry.expression},
                              {"types", entry.types},
                              {"schedule", entry.schedule},
                              {"compiler", entry.compiler},
                              {"target", entry.target}});
    } else {
      std::cout << fmt::format(
          row, last_use, entry.bytes, entry.target, entry.schedule, entry.types,
          entry.readable ? on_one_line(entry.expression) : "(damaged, or of another version)");
    }
  }
  if (!arguments.json)
    std::cout << fmt::format("{} entries of {:.1f} MB in {}\n", entries.size(),
                             static_cast<double>(total) / 0x1p20, folder);
}

void cache_clear() {
  const std::string folder = required_cache_folder();
  std::cout << fmt::format("removed {} entries from {}\n", clear_cache(folder), folder);
}

void cache_warm(const WarmArguments& arguments) {
  if (!names_cases(arguments.cases)) throw UsageError("give the cases to compile, with --cases FILE");
  const std::vector<Case> cases = select_cases(arguments.cases);
  const std::string folder = required_cache_folder();
  const auto [compiled, found] = load_cases(cases, arguments.architectures, WarmingBackend::Purpose::warm);
  if (arguments.checks)
    load_cases(checking_cases(cases), arguments.architectures, WarmingBackend::Purpose::warm);
  std::cout << fmt::format("{} case(s) need {} kernel(s): {} compiled, {} already in {}\n", cases.size(),
                           compiled + found, compiled, found, folder);
}

}  // namespace scalarjit::cli
