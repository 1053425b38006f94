#include "codegen/vocabulary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <embedded/templates.hpp>

#include "codegen/library.hpp"
#include "core/dtype.hpp"

namespace scalarjit {
namespace {

using ir::Header;

std::string_view file_of(Header header) {
  switch (header) {
    case Header::prelude: return embedded::prelude;
    case Header::constants: return embedded::constants;
    case Header::math: return embedded::math;
    case Header::arithmetic: return embedded::arithmetic;
    case Header::quotient: return embedded::quotient;
    case Header::random: return embedded::random;
    case Header::overload: return embedded::overload;
    case Header::narrow: return embedded::narrow;
    case Header::half_intrinsics: return embedded::half_intrinsics;
    case Header::pairs: return embedded::pairs;
    case Header::complex: return embedded::complex;
    case Header::complex_math: return embedded::complex_math;
    case Header::atomics: return embedded::atomics;
    case Header::cuda:
    case Header::reducers: break;
  }
  return {};
}

}  // namespace

std::set<Header> headers_for(const Expression& expression, Span<DType> dtypes) {
  std::set<Header> headers = {Header::prelude};
  const auto add_type = [&](DType type) {
    if (is_narrow_float(type)) headers.insert(Header::narrow);
    if (is_pair(type)) headers.insert(Header::pairs);
    if (is_complex(type)) headers.insert(Header::complex);
  };
  const auto add_name = [&](std::string_view name) {
    if (const ir::Builtin* builtin = ir::find_builtin(name)) headers.insert(builtin->header);
    if (ir::has_complex_form(name)) headers.insert(Header::complex_math);
  };
  std::ranges::for_each(dtypes, add_type);
  std::ranges::for_each(expression.scalars, add_type);
  for (const ir::Program* program : {&expression.program, &expression.lookups.places}) {
    for (const ir::Instruction& own : program->code) {
      add_name(own.name);
      // A copy moves its elements as bits of another type.
      if (own.type && own.op != ir::Op::element) add_type(*own.type);
    }
  }
  if (const auto& opaque = expression.program.opaque_text) {
    std::ranges::for_each(opaque->names, add_name);
    if (!opaque->overloads.empty()) headers.insert(Header::overload);
  }

  if (std::ranges::count(expression.kinds, OperandKind::indexed_out) > 0) headers.insert(Header::atomics);
  if (headers.contains(Header::pairs)) headers.insert({Header::arithmetic, Header::narrow});
  if (headers.contains(Header::half_intrinsics)) headers.insert(Header::narrow);
  if (!headers.contains(Header::complex)) headers.erase(Header::complex_math);
  return headers;
}

std::string vocabulary_of(const Expression& expression, const std::set<Header>& headers) {
  std::string text;
  for (const Header header : headers) {
    if (!file_of(header).empty()) text += join_templates({file_of(header)});
  }
  if (const auto& opaque = expression.program.opaque_text) {
    for (const auto& [name, helpers] : opaque->overloads)
      text += fmt::format("SJ_OVERLOAD({}, void({}))\n\n", name, fmt::join(helpers, "), void("));
  }
  return text;
}

}  // namespace scalarjit
