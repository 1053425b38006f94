#include "codegen/statement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

namespace scalarjit {
namespace {

using Strings = std::vector<std::string>;

bool shares_inputs(const Inputs& a, const Inputs& b) {
  return (a.operands & b.operands) != 0 || (a.scalars & b.scalars) != 0 ||
         (a.coordinates & b.coordinates) != 0 || (a.uses_flat_index && b.uses_flat_index) ||
         (a.uses_extents && b.uses_extents);
}

/// One member of each argument that `is_wanted` picks, after `first`.
std::string list_arguments(std::span<const Argument> arguments, std::string Argument::*member,
                           const auto& is_wanted, std::string first = {}) {
  for (const Argument& argument : arguments) {
    if (is_wanted(argument)) first.append(first.empty() ? "" : ", ").append(argument.*member);
  }
  return first;
}

std::string values_of(const CodePrinter& printer, std::span<const ir::Id> ids) {
  Strings values;
  for (const ir::Id id : ids) values.push_back(printer.value(id));
  return fmt::to_string(fmt::join(values, ", "));
}

class FunctionWriter {
 public:
  FunctionWriter(const Expression& expression, std::span<const Argument> arguments, Given given,
                 bool asserts_types)
      : expression_(expression),
        program_(expression.program),
        arguments_(arguments),
        given_(std::move(given)),
        asserts_types_(asserts_types) {}

  [[nodiscard]] std::string all(std::string Argument::*member, std::string first = {}) const {
    return list_arguments(
        arguments_, member, [](const Argument&) { return true; }, std::move(first));
  }
  [[nodiscard]] std::string scalars(std::string Argument::*member, std::string first) const {
    return list_arguments(
        arguments_, member, [](const Argument& each) { return each.is.scalars != 0; }, std::move(first));
  }

  /// The body of a pass, or of a text that has none.
  [[nodiscard]] std::string body(std::size_t number) {
    const std::vector<Pass>& passes = expression_.passes;
    const std::span<const ir::Id> terms =
        passes.empty() ? std::span<const ir::Id>() : passes[number].reductions;
    const ir::Slice slice = analysis::code_of_pass(program_, passes, number, [&](ir::Id id) {
      return given_.rows.contains(id) || (given_.saved.contains(id) && given_.values.contains(id));
    });
    std::vector<ir::Id> wanted(terms.begin(), terms.end());
    for (const auto& [id, place] : given_.saved) {
      if (slice[id] && !given_.values.contains(id)) wanted.push_back(id);
    }
    const CodePrinter printer(program_, slice, given_, wanted, asserts_types_);
    std::string lines = printer.statements();
    for (const ir::Id id : std::span(wanted).subspan(terms.size())) {
      lines += fmt::format("  {} = {};\n", given_.saved[id], printer.value(id));
      newly_saved_.emplace(id, given_.saved[id]);
    }
    if (!terms.empty()) lines += fmt::format("  return sj::detail::terms({});\n", values_of(printer, terms));
    if (!program_.opaque_text) return fmt::format("{{\n{}}}", lines);

    // In a block of its own, opaque text may reuse a parameter's name, and `continue` ends the element.
    std::uint32_t scatters = 0;
    for (ir::Id id = 0; id < program_.size() && !terms.empty(); ++id)
      scatters |= slice[id] && program_[id].opaque != ir::none ? program_.opaque_of(id).scatters : 0;
    Strings indices;
    for (int axis = 0; axis < std::countr_one(expression_.uses.coordinates); ++axis)
      indices.push_back(index_name(program_, axis));
    std::string opening;
    if (expression_.uses.uses_extents && program_.opaque_text->names.contains("_ind")) {
      opening += fmt::format("  const sj::detail::Indexer<{}> _ind{{{}.size(), {{{}}}}};\n", indices.size(),
                             extents_name(program_), fmt::join(indices, ", "));
    }
    if (program_.opaque_text->calls_index)
      opening += fmt::format("  const auto index = sj::detail::indices_of({});\n", fmt::join(indices, ", "));
    for (std::size_t k = 0; k < program_.operands.size(); ++k) {
      if (has_bit(scatters, k)) opening += fmt::format("  {}.drop_writes();\n", program_.operands[k].name);
    }
    return terms.empty() ? fmt::format("{{\n{}do {{\n{}}} while (false);\n}}", opening, lines)
                         : fmt::format("{{\n{}{{\n{}}}\n}}", opening, lines);
  }

  /// A pass's struct. From then on, its results and its invariants are given.
  std::string pass(std::size_t number) {
    const Pass& own = expression_.passes[number];
    const std::string known = fmt::format("const sj_Known{}& sj_known", number);
    std::string text =
        fmt::format("struct sj_Pass{} {{\nstatic SJ_INLINE {} sj_run({}) {}\n", number,
                    own.reductions.empty() ? "void" : "auto", all(&Argument::parameter, known), body(number));
    if (own.reductions.empty()) return text + "};\n";

    given_.values.merge(newly_saved_);
    for (const ir::Id id : own.reductions) {
      const bool takes_function = program_[id].name == "reduce" || program_[id].name == "scan";
      // In opaque text, a result stands where the name did, and the arguments still run.
      given_.values[id] = program_[id].opaque == ir::none
                              ? next_result()
                              : fmt::format("sj_known.{}<{}>", takes_function ? "own" : "at", results_++);
    }
    const CodePrinter printer(
        program_, slice_of(program_, own.invariants, [&](ir::Id id) { return given_.values.contains(id); }),
        given_, own.invariants, asserts_types_);
    text += fmt::format(
        "template <class sj_Found>\nstatic SJ_INLINE auto sj_conclude({}) {{\n{}  return "
        "sj_known.with({});\n}}\n}};\n",
        scalars(&Argument::parameter, "const sj_Found& sj_known"), printer.statements(),
        values_of(printer, own.invariants));
    Strings types = {fmt::format("sj_Pass{}", number)};
    for (const ir::Id id : own.invariants) {
      given_.values[id] = next_result();
      types.push_back(qualified_name_of(program_[id].type.value_or(DType::f32)));
    }
    return text + fmt::format("using sj_Known{} = sj::detail::KnownAfter<{}>;\n\n", number + 1,
                              fmt::join(types, ", "));
  }

 private:
  std::string next_result() { return fmt::format("sj::result<{}>(sj_known)", results_++); }

  const Expression& expression_;
  const ir::Program& program_;
  std::span<const Argument> arguments_;
  Given given_;
  std::map<ir::Id, std::string> newly_saved_;
  bool asserts_types_;
  int results_ = 0;
};

}  // namespace

Statement statement_of(const Expression& expression, std::span<const Argument> arguments,
                       std::string_view values, Given given, bool asserts_types) {
  Statement statement;
  const ir::Program& program = expression.program;
  if (program.opaque_text && !program.source->preamble.empty())
    statement.definitions =
        TokenPrinter(program, given.has_narrow_floats).print(program.source->preamble) + "\n\n";
  FunctionWriter writer(expression, arguments, std::move(given), asserts_types);
  if (expression.passes.empty()) {
    const std::string head = fmt::format("SJ_INLINE void sj_statement({})", writer.all(&Argument::parameter));
    statement.declarations = head + ";\n";
    statement.definitions += fmt::format("{} {}\n", head, writer.body(0));
    statement.binding =
        fmt::format("  const auto statement = [&]({}) SJ_INLINE_LAMBDA {{ user::sj_statement({}); }};\n",
                    values, writer.all(&Argument::value));
    statement.names = "statement";
    return statement;
  }

  // The passes need only be complete at the end of the file, where the schedule's templates are instantiated.
  Strings types;
  statement.definitions += "using sj_Known0 = sj::detail::Known<>;\n";
  for (std::size_t number = 0; number < expression.passes.size(); ++number) {
    types.push_back(fmt::format("user::sj_Pass{}", number));
    statement.declarations += fmt::format("struct sj_Pass{};\n", number);
    statement.definitions += writer.pass(number);
  }
  statement.binding = fmt::format(
      "  const auto statement = [&](auto pass, const auto& known{}{}) SJ_INLINE_LAMBDA {{\n    return "
      "decltype(pass)::sj_run({});\n  }};\n"
      "  const auto conclude = [&](auto pass, const auto& found) SJ_INLINE_LAMBDA {{\n    return "
      "decltype(pass)::sj_conclude({});\n  }};\n"
      "  const Passes<{}> passes{{}};\n",
      values.empty() ? "" : ", ", values, writer.all(&Argument::value, "known"),
      writer.scalars(&Argument::value, "found"), fmt::join(types, ", "));
  statement.names = "text_of(statement, conclude), passes";
  return statement;
}

void add_cell_function(Statement& statement, const ir::Program& cell_program,
                       std::span<const Argument> arguments, std::string_view values) {
  Strings parameters;
  Strings given;
  for (const Argument& argument : arguments) {
    parameters.push_back(argument.cell_parameter.empty() ? argument.parameter : argument.cell_parameter);
    given.push_back(argument.value);
  }
  const std::string head = fmt::format("SJ_INLINE bool sj_cell({})", fmt::join(parameters, ", "));
  const Given nothing;
  statement.declarations += head + ";\n";
  statement.definitions +=
      fmt::format("\n{} {{\n  bool sj_is_expected = true;\n{}  return sj_is_expected;\n}}\n", head,
                  CodePrinter(cell_program, live_code(cell_program), nothing).statements());
  statement.binding +=
      fmt::format("  const auto cell = [&]({}) SJ_INLINE_LAMBDA {{ return user::sj_cell({}); }};\n", values,
                  fmt::join(given, ", "));
  statement.names.insert(0, "cell, ");
}

RowFinder row_finder(const Expression& expression, std::size_t lookup, std::span<const ir::Id> stages,
                     std::span<const Argument> arguments) {
  const Lookup& own = expression.lookups.all[lookup];
  const ir::Program& places = expression.lookups.places;
  const std::vector<ir::Id>& coordinates = places[own.place].inputs;
  std::vector<ir::Id> wanted = coordinates;
  wanted.insert(wanted.end(), stages.begin(), stages.end());
  const Given nothing;
  const CodePrinter printer(places, slice_of(places, wanted), nothing, wanted);
  std::string place = fmt::format("detail::{}_of({})", own.is_position ? "position" : "place",
                                  values_of(printer, coordinates));
  if (!stages.empty()) place = fmt::format("detail::traced({}, {})", place, values_of(printer, stages));

  const auto is_needed = [&](const Argument& each) { return shares_inputs(each.is, own.inputs); };
  return {
      fmt::format("namespace sj {{\nSJ_INLINE auto sj_place{}({}) {{\n{}  return {};\n}}\n}}\n\n", lookup,
                  list_arguments(arguments, &Argument::parameter, is_needed), printer.statements(), place),
      fmt::format("sj_place{}({})", lookup, list_arguments(arguments, &Argument::value_at_site, is_needed))};
}

}  // namespace scalarjit
