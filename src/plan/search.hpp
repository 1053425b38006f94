#pragma once

#include "plan/mapping.hpp"
#include "plan/plan.hpp"

namespace scalarjit {

/// How hard to look.
enum class Search : std::uint8_t {
  quick,  ///< Skip what cannot be the cheapest.
  wide,   ///< Keep all that a quick search would consider, and more tiles, to test and to calibrate with.
};

/// Whether the plain kernel serves, without a search.
bool takes_plain_kernel(const Problem& problem, const PlanOptions& options);

/// The legal mappings that the cost model has weighed, the cheapest first. Throws if the tuning leaves none.
std::vector<Mapping> search_mappings(const Problem& problem, const PlanOptions& options,
                                     Search search = Search::quick);

/// The plan that runs a call's kernel with the given mapping.
Plan plan_with(const Call& call, Problem problem, Mapping mapping, Form form);

}  // namespace scalarjit
