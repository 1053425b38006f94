#include "codegen/library.hpp"

#include <algorithm>
#include <embedded/templates.hpp>

#include "core/dtype.hpp"

namespace scalarjit {
namespace {

bool any_type(const KernelSpec& spec, bool (*test)(DType)) {
  return std::ranges::any_of(spec.dtypes, test) || std::ranges::any_of(spec.expression->scalars, test);
}

/// A header without its leading `#pragma once` and includes, which joining them in order makes needless.
std::string_view body_of(std::string_view header) {
  while (header.starts_with("#pragma") || header.starts_with("#include") || header.starts_with('\n')) {
    header.remove_prefix(header.find('\n') + 1);
  }
  return header;
}

}  // namespace

bool involves_narrow_floats(const KernelSpec& spec) {
  return spec.expression->names_narrow_float || any_type(spec, is_narrow_float);
}

std::string library_for(const KernelSpec& spec) {
  std::string text;
  const auto add = [&](std::string_view header) { text.append(body_of(header)).append("\n"); };
  add(embedded::prelude);
  add(embedded::math);
  if (involves_narrow_floats(spec)) add(embedded::narrow);
  if (spec.expression->names_complex || any_type(spec, is_complex)) add(embedded::complex);
  for (const std::string_view header :
       {embedded::index, embedded::memory, embedded::access, embedded::operand})
    add(header);
  if (spec.structure.schedule == Schedule::tiled) add(embedded::staging);
  add(spec.structure.schedule == Schedule::tiled ? embedded::tiled : embedded::direct);
  return text;
}

}  // namespace scalarjit
