#include "tune/sample.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>
#include <sstream>

#include "bench/case_kernel.hpp"
#include "plan/normalize.hpp"

namespace scalarjit {
namespace {

/// The favourites show how good the choice is. The rest show what the model overlooks.
constexpr std::size_t plans_for_each_favourite = 4;
/// A plan that the model thinks 10% slower than another must differ in one more word to be taken before it.
constexpr double words_for_each_log_cost = 10;
/// Past this many words, plans are just different.
constexpr int most_telling_words = 4;

struct Candidate {
  Plan plan;
  double cost = 0;
  std::set<std::string> words;
  int novelty = most_telling_words;  ///< The fewest words in which it differs from a plan already taken.
};

std::set<std::string> words_of_plan(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

void note_taken(const std::set<std::string>& words, std::vector<Candidate>& candidates) {
  for (Candidate& candidate : candidates) {
    const auto shared =
        std::ranges::count_if(words, [&](const auto& word) { return candidate.words.contains(word); });
    const auto differing = std::max(std::ssize(words), std::ssize(candidate.words)) - shared;
    candidate.novelty = std::min(candidate.novelty, static_cast<int>(differing));
  }
  std::erase_if(candidates, [](const Candidate& candidate) { return candidate.novelty == 0; });
}

}  // namespace

Problem problem_of(const CaseTimings& known) {
  return normalize(planner_input(known.item), machine_for(known.architecture));
}

std::vector<Plan> sample_plans(const Problem& problem, const PlanOptions& options, const CaseTimings& known,
                               std::size_t most) {
  // The plan that a call gets comes first, though a wide search may find a cheaper one.
  Shortlist<Plan> shortlist = search_plans(problem, options, SearchEffort::wide);
  if (form_for(problem, options) == options.form)
    shortlist.insert(shortlist.begin(), search_plans(problem, options).front());
  std::vector<Candidate> candidates;
  for (auto& [plan, cost] : shortlist)
    candidates.push_back({plan, cost, words_of_plan(to_string(problem, plan))});
  for (const CaseTimings::Timing& timing : known.timings) note_taken(words_of_plan(timing.plan), candidates);

  std::vector<Plan> sample;
  while (sample.size() < most && !candidates.empty()) {
    const auto appeal = [](const Candidate& candidate) {
      return candidate.novelty - words_for_each_log_cost * std::log(candidate.cost);
    };
    const bool wants_favourite = sample.size() * plans_for_each_favourite < most;
    const Candidate taken = wants_favourite ? candidates.front() : std::ranges::max(candidates, {}, appeal);
    note_taken(taken.words, candidates);
    sample.push_back(taken.plan);
  }
  return sample;
}

}  // namespace scalarjit
