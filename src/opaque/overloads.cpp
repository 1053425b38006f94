#include "opaque/overloads.hpp"

#include "core/dtype.hpp"
#include "ir/builtins.hpp"

namespace scalarjit::opaque {
namespace {

/// The type that stands for a parameter when calls are weighed between a helper and CUDA's function.
std::string_view class_of_parameter(const Context& context, Range parameter) {
  const lex::Tokens& tokens = context.tokens;
  std::string_view type = "double";
  for (int at = parameter.first; at < parameter.end && !tokens[at].is("="); ++at) {
    const lex::Token& token = tokens[at];
    const bool is_class =
        std::ranges::any_of(context.globals.named(token.text), [&](const syntax::Global& global) {
          return tokens[global.name + 1].is_any({"{", ":"});
        });
    if (is_class || token.is_any({"*", "["}) || token.text.starts_with("complex")) return "void*";
    const DType own =
        ir::find_type(token.text).value_or(syntax::is_type_keyword(token) ? DType::i32 : DType::f32);
    if (is_integer(own)) type = "int";
  }
  return type;
}

/// A name that is passed as a value must go on naming one function.
bool is_used_as_value(const Context& context, std::string_view name) {
  const lex::Tokens& tokens = context.tokens;
  return lex::Tokens::find({0, tokens.size()}, [&](int at) {
           return tokens[at].is(name) && context.is_free_name(at) && !tokens[at + 1].is_any({"(", "<"}) &&
                  !context.declares(at) && context.local_of(at) == nowhere;
         }) != nowhere;
}

}  // namespace

ir::Overloads find_overloads(const Context& context) {
  const lex::Tokens& tokens = context.tokens;
  ir::Overloads overloads;
  for (const auto& [name, helpers] : context.globals.all()) {
    if (!ir::is_cuda_function(name) || is_used_as_value(context, name)) continue;
    std::set<std::string> lists;
    for (const syntax::Global& helper : helpers) {
      if (tokens[tokens[helper.declaration.first].parent].is("{") || !tokens[helper.name + 1].is("("))
        continue;
      const Range all = tokens.inside(helper.name + 1);
      if (tokens.has_any(all, {"..."})) {  // It takes every call already.
        lists.clear();
        break;
      }
      std::string list;
      for (const Range parameter : tokens.items(all)) {
        if (tokens.has_any(parameter, {"="})) lists.insert(list);
        list.append(list.empty() ? "" : ", ").append(class_of_parameter(context, parameter));
      }
      lists.insert(list);
    }
    if (!lists.empty()) overloads.emplace(name, std::move(lists));
  }
  return overloads;
}

}  // namespace scalarjit::opaque
