#pragma once

#include <string>

#include "program/steps.hpp"

namespace scalarjit::program {

std::string explain_steps(const Description& description, const Steps& steps);

}  // namespace scalarjit::program
