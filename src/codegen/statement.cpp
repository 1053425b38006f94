#include "codegen/statement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace scalarjit {
namespace {

/// In two pairs of braces, the text may reuse a parameter's name. The blank line ends any stray backslash.
std::string body_of(std::string_view text) {
  return fmt::format("{{{{\n#line 1 \"expression\"\n{}\n\n;}}}}", text);
}

}  // namespace

Statement statement_of(const UserText& text, std::string_view signature, std::string_view values,
                       std::string_view arguments) {
  if (text.passes.empty()) {
    return {fmt::format("SJ_INLINE void sj_statement({});\n", signature),
            fmt::format("SJ_INLINE void sj_statement({}) {}\n", signature, body_of(text.statement)),
            fmt::format("  const auto statement = [&]({}) SJ_INLINE_LAMBDA {{ user::sj_statement({}); }};\n",
                        values, arguments),
            "statement"};
  }

  // The passes need only be complete at the end of the file, where the schedule's templates are instantiated.
  Statement statement{.names = "statement, passes"};
  std::vector<std::string> types;
  for (std::size_t k = 0; k < text.passes.size(); ++k) {
    types.push_back(fmt::format("user::sj_Pass{}", k));
    statement.declarations += fmt::format("struct sj_Pass{};\n", k);
    const std::string known =
        k == 0 ? "sj::detail::Known<>" : fmt::format("sj::detail::KnownAfter<sj_Pass{}>", k - 1);
    statement.definitions +=
        fmt::format("struct sj_Pass{} {{\nstatic SJ_INLINE {} sj_run(const {}& sj_known, {}) {}\n}};\n", k,
                    k + 1 < text.passes.size() ? "auto" : "void", known, signature, body_of(text.passes[k]));
  }
  statement.binding = fmt::format(
      "  const auto statement = [&](auto pass, const auto& known{}{}) SJ_INLINE_LAMBDA {{\n"
      "    return decltype(pass)::sj_run(known, {});\n  }};\n  const Passes<{}> passes{{}};\n",
      values.empty() ? "" : ", ", values, arguments, fmt::join(types, ", "));
  return statement;
}

}  // namespace scalarjit
