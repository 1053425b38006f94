#include "expression/expression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/axes.hpp"
#include "analysis/cost.hpp"
#include "analysis/kinds.hpp"
#include "analysis/variation.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"
#include "expression/names.hpp"
#include "expression/specialize.hpp"
#include "ir/builtins.hpp"
#include "lex/recursion.hpp"
#include "lower/lower.hpp"

namespace scalarjit {
namespace {

void check_names(const KernelOptions& options) {
  if (options.operand_names.empty() && !options.scalar_names.empty())
    fail(ErrorCode::invalid_argument, "the scalars have names, so the operands need them too");
  if (options.operand_names.empty()) return;
  if (options.scalar_names.size() != options.scalars.size())
    fail(ErrorCode::invalid_argument, "there are {} scalar type(s), but {} scalar name(s)",
         options.scalars.size(), options.scalar_names.size());
  if (options.kinds.size() > options.operand_names.size())
    fail(ErrorCode::invalid_argument, "there are {} kind(s), but only {} operand name(s)",
         options.kinds.size(), options.operand_names.size());
  std::set<std::string_view> seen;
  for (const auto* names : {&options.operand_names, &options.scalar_names}) {
    for (const std::string& name : *names) {
      if (!is_usable_name(name))
        fail(ErrorCode::invalid_argument,
             "{:?} cannot be a name; it must be a C++ identifier that is no keyword or macro, and does not "
             "start with sj_",
             name);
      if (!seen.insert(name).second)
        fail(ErrorCode::invalid_argument, "two operands or scalars are named {}", name);
    }
  }
}

void check_kernel_options(const KernelOptions& options) {
  if (options.scalars.size() > max_scalars) {
    fail(ErrorCode::limit, "{} scalars are past the limit of {}", options.scalars.size(), max_scalars);
  }
  if (const std::size_t count = std::max(options.kinds.size(), options.operand_names.size());
      count > max_operands) {
    fail(ErrorCode::limit, "{} operands are past the limit of {}", count, max_operands);
  }
  if (options.out_of_range > OutOfRange::report) {
    fail(ErrorCode::invalid_argument, "out_of_range is {}, which is neither stop nor report",
         static_cast<int>(options.out_of_range));
  }
  for (const DType dtype : options.scalars) (void)size_of(dtype);
  for (const OperandKind kind : options.kinds) {
    if (kind > OperandKind::indexed_out) {
      fail(ErrorCode::invalid_argument, "{} is not the number of an operand kind", static_cast<int>(kind));
    }
  }
  check_names(options);
}

/// A program with the source and what the options say of the operands, and no code yet.
ir::Program model_for(std::string_view text, const KernelOptions& options) {
  ir::Program model{.source = std::make_shared<lex::Source>(options.preamble, text),
                    .is_named = !options.operand_names.empty()};
  for (std::size_t k = 0; k < std::max(options.kinds.size(), options.operand_names.size()); ++k) {
    model.operands.push_back({model.is_named ? options.operand_names[k] : fmt::format("x{}", k),
                              k < options.kinds.size() ? options.kinds[k] : OperandKind::automatic});
  }
  for (std::size_t k = 0; k < options.scalars.size(); ++k)
    model.scalars.push_back(
        {model.is_named ? options.scalar_names[k] : fmt::format("s{}", k), options.scalars[k]});
  return model;
}

bool only_copies(const ir::Program& program) {
  if (program.operands.size() != 2 || program.operands[1].kind != OperandKind::in) return false;
  const std::vector<ir::Id> roots = roots_of(program);
  if (roots.size() != 1 || program[roots[0]].op != ir::Op::output) return false;
  const ir::Instruction& value = program[program[roots[0]].inputs[0]];
  if (value.op != ir::Op::cast || value.like == ir::none ||
      std::ranges::any_of(program.code, ir::is_collective, &ir::Instruction::op))
    return false;
  const ir::Instruction& source = program[value.inputs[0]];
  return source.op == ir::Op::element && source.number == 1;
}

}  // namespace

std::shared_ptr<const Expression> read_expression(std::string_view text, const KernelOptions& options) {
  check_kernel_options(options);
  const ir::Program model = model_for(text, options);
  const lex::Source& source = *model.source;
  const std::string_view example = model.is_named ? "y = x" : "*x0 = *x1";
  if (std::ranges::all_of(source.tokens.within(source.expression),
                          [](const lex::Token& token) { return token.is(";"); }))
    fail(ErrorCode::invalid_argument, "the expression is empty; write a statement such as '{}'", example);

  lower::Lowered lowered;
  lex::with_room_to_recurse(source, [&] { lowered = lower::lower_text(model); });
  Expression expression{.program = std::move(lowered.program),
                        .text = source.expression_text().bytes,
                        .preamble = source.preamble_text().bytes,
                        .scalars = options.scalars,
                        .fast_math = options.fast_math,
                        .out_of_range = options.out_of_range,
                        .unknown_call = lowered.unknown_call,
                        .specializations = std::make_shared<Specializations>()};
  expression.notes = analysis::infer_kinds(expression.program, lowered.mentions);
  expression.is_copy = only_copies(expression.program);
  if (expression.is_copy) expression.program.operands[0].kind = OperandKind::out;
  analyze(expression);
  if (std::ranges::none_of(expression.kinds, is_written)) {
    check_calls(expression);
    fail(ErrorCode::invalid_argument, "the expression writes no operand; assign one, as in '{}'", example);
  }
  return std::make_shared<Expression>(std::move(expression));
}

void analyze(Expression& expression) {
  const ir::Program& program = expression.program;
  expression.kinds.clear();
  for (const ir::Operand& operand : program.operands) expression.kinds.push_back(operand.kind);
  expression.uses = analysis::all_inputs(program, live_code(program));
  expression.ranks_needed = analysis::ranks_needed(program);
  expression.passes = analysis::find_passes(program, expression.fast_math);
  expression.names_axes = analysis::names_axes(program);
  expression.scans = std::ranges::count(program.code, ir::Op::scan, &ir::Instruction::op) > 0;
  if (!expression.is_typed()) return;

  expression.effects = analysis::effects_of(program);
  expression.lookups = analysis::find_lookups(program);
  expression.output_inputs = analysis::inputs_of_outputs(program);
  std::vector<ir::Id> roots = roots_of(program);
  expression.finds_positions = false;
  for (const Pass& pass : expression.passes) {
    for (const ir::Id id : pass.reductions) {
      const ir::Reducer& reducer = *ir::find_reducer(program[id].name);
      expression.finds_positions |= reducer.finds_position;
      roots.push_back(id);
    }
  }
  // The planner counts the coordinates that it can follow itself.
  const auto is_followed = [&](ir::Id id) { return expression.lookups.numbers.contains(id); };
  ir::Slice counted = slice_of(program, roots, is_followed);
  for (const auto& [place, number] : expression.lookups.numbers) counted[place] = false;
  expression.work = analysis::work_of(program, counted);
}

void check_calls(const Expression& expression) {
  if (const lex::Token* name = expression.unknown_call)
    name->reject(fmt::format("{} is no function of the library's or the preamble's", name->text));
}

}  // namespace scalarjit
