#include "codegen/statement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace scalarjit {
namespace {

/// In two pairs of braces, the text may reuse a parameter's name. The blank line ends any stray backslash.
std::string body_of(std::string_view text, std::string_view opening = "") {
  return fmt::format("{{{}{{\n#line 1 \"expression\"\n{}\n\n;}}}}", opening, text);
}

std::string pass_struct(const UserText& text, std::size_t number, bool is_last, std::string_view known,
                        std::string_view signature, std::string_view body) {
  return fmt::format("struct sj_Pass{} {{\nstatic SJ_INLINE {} sj_run({}, {}) {}\n}};\n{}", number,
                     is_last ? "void" : "auto", known, signature, body, text.after_pass);
}

}  // namespace

Statement statement_of(const UserText& text, std::string_view signature, std::string_view values,
                       std::string_view arguments) {
  Statement statement;
  const auto known_parameter = [](std::size_t pass, std::string_view name = "sj_known") {
    return fmt::format("const {}& {}", known_before(pass), name);
  };
  for (std::size_t k = 0; k < text.earlier.size(); ++k)
    statement.definitions +=
        pass_struct(text, k, false, known_parameter(k), signature, body_of(text.earlier[k]));

  if (text.passes.size() <= 1) {
    const std::string body =
        text.passes.empty()
            ? body_of(text.statement)
            : body_of(text.passes[0], "const sj::detail::Known<> sj_found{}; " + text.openings[0]);
    statement.declarations = fmt::format("SJ_INLINE void sj_statement({});\n", signature);
    statement.definitions += fmt::format("SJ_INLINE void sj_statement({}) {}\n", signature, body);
    statement.binding =
        fmt::format("  const auto statement = [&]({}) SJ_INLINE_LAMBDA {{ user::sj_statement({}); }};\n",
                    values, arguments);
    statement.names = "statement";
    return statement;
  }

  // The passes need only be complete at the end of the file, where the schedule's templates are instantiated.
  statement.names = "statement, passes";
  std::vector<std::string> types;
  for (std::size_t k = 0; k < text.passes.size(); ++k) {
    const std::size_t number = text.earlier.size() + k;
    const bool is_excerpt = !text.openings.empty();
    types.push_back(fmt::format("user::sj_Pass{}", number));
    statement.declarations += fmt::format("struct sj_Pass{};\n", number);
    statement.definitions +=
        pass_struct(text, number, k + 1 == text.passes.size(),
                    known_parameter(k == 0 ? 0 : number, is_excerpt ? "sj_found" : "sj_known"), signature,
                    body_of(text.passes[k], is_excerpt ? text.openings[k] : ""));
  }
  statement.binding = fmt::format(
      "  const auto statement = [&](auto pass, const auto& known{}{}) SJ_INLINE_LAMBDA {{\n"
      "    return decltype(pass)::sj_run(known, {});\n  }};\n  const Passes<{}> passes{{}};\n",
      values.empty() ? "" : ", ", values, arguments, fmt::join(types, ", "));
  return statement;
}

}  // namespace scalarjit
