#include "tune/timings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include "cases/case_file.hpp"
#include "cases/within.hpp"

namespace scalarjit {
namespace {

/// Release 0.2 had another word for `threads_per_group`.
std::string in_present_words(std::string plan) {
  constexpr std::string_view old_word = " mates=";
  if (const std::size_t found = plan.find(old_word); found != std::string::npos)
    plan.replace(found, old_word.size(), " threads_per_group=");
  return plan;
}

}  // namespace

CaseTimings& timings_of(Timings& all, Architecture architecture, const Case& item) {
  const auto found = std::ranges::find_if(all, [&](const CaseTimings& each) {
    return each.architecture == architecture && each.item.name == item.name &&
           case_text(each.item) == case_text(item);
  });
  return found != all.end() ? *found : all.emplace_back(CaseTimings{architecture, item});
}

std::string timings_text(const Timings& all) {
  std::string text;
  for (const auto& [architecture, item, timings] : all) {
    if (!timings.empty()) text += fmt::format("{} {}\n", to_string(architecture), case_text(item));
    for (const auto& [plan, ratio] : timings) text += fmt::format("{:.3g} {}\n", ratio, plan);
  }
  return text;
}

void read_timings(const std::string& path, Timings& all) {
  std::istringstream lines(read_text_file(path));
  CaseTimings* latest = nullptr;
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::string place = fmt::format("{}, line {}", path, ++number);
    if (line.empty() || line.starts_with('#')) continue;
    const std::string first = line.substr(0, line.find(' '));
    const std::string rest = line.substr(std::min(first.size() + 1, line.size()));
    if (rest.starts_with('{')) {
      const Architecture architecture = within(place, [&] { return parse_architecture(first); });
      latest = &timings_of(all, architecture, parse_cases("[" + rest + "]", place).front());
      continue;
    }
    double ratio = 0;
    std::from_chars(first.data(), first.data() + first.size(), ratio);
    if (latest == nullptr || !std::isfinite(ratio) || ratio <= 0) {
      fail(ErrorCode::invalid_argument,
           "{} is no timing; give a file that `scalarjit tune --save-timings` wrote", place);
    }
    latest->timings.push_back({in_present_words(rest), ratio});
  }
}

}  // namespace scalarjit
