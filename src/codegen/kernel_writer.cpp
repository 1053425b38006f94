#include "codegen/kernel_writer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "codegen/vocabulary.hpp"
#include "core/dtype.hpp"
#include "core/scalar.hpp"
#include "lex/recursion.hpp"

namespace scalarjit {
namespace {

using Texts = std::vector<std::string>;

std::string listed(const Texts& texts) { return fmt::format("{}", fmt::join(texts, ", ")); }

std::string index_object(int index) { return index == flat_index ? "i" : fmt::format("i{}", index); }

std::string owner_name(Owner owner) {
  if (owner.kind == Owner::Kind::schedule) return "schedule";
  if (owner.kind == Owner::Kind::extents) return "extent";
  return owner.kind == Owner::Kind::operand ? fmt::format("x{}", owner.number) : index_object(owner.number);
}

}  // namespace

KernelWriter::KernelWriter(const KernelSpec& spec, const RenderOptions& options)
    : spec_(spec), expression_(*spec.expression) {
  add_object({}, fmt::format("{}<Plan> schedule{{}}", spec.config.runner));
  for (int slot = 0; slot < std::ssize(spec.dtypes); ++slot) {
    parameters += fmt::format("  {}* x{};\n", element_type(slot), slot);
    std::visit([&](const auto& code) { add_operand(slot, code); }, spec.config.operands[slot]);
  }
  for (std::size_t k = 0; k < expression_.scalars.size(); ++k) add_scalar(k);
  for (const int index : spec.indices) add_index(index);
  add_draws();
  if (expression_.uses.uses_extents) add_extents();
  for (const HeldRow& row : spec.config.held_rows) add_row(row);
  for (const ir::Id id : spec.config.saved) add_saved(id);
  parameters += numbers_;
  add_statement(options);
}

void KernelWriter::add_scalar(std::size_t k) {
  const DType dtype = expression_.scalars[k];
  parameters += fmt::format("  {} s{};\n", cpp_name_of(carrier_of(dtype)), k);
  const std::string value = is_pair(dtype) ? fmt::format("{{p.s{0}, p.s{0}}}", k) : fmt::format("p.s{}", k);
  arguments_.push_back(
      {fmt::format("const {} {}", qualified_name_of(dtype), expression_.program.scalars[k].name),
       value,
       value,
       {.scalars = bit(k)}});
}

void KernelWriter::add_index(int index) {
  const std::string name = index_object(index);
  add_object({Owner::Kind::index, index}, fmt::format("Index<Plan> {}{{}}", name));
  arguments_.push_back(
      {"const sj::int64_t " + index_name(expression_.program, index), name,
       fmt::format("value_at({}, site)", name),
       index == flat_index ? Inputs{.uses_flat_index = true} : Inputs{.coordinates = bit(index)}});
  feeds_.push_back({name, "int64_t " + name});
}

void KernelWriter::add_draws() {
  const ir::Program& program = expression_.program;
  for (ir::Id id = 0; id < program.size(); ++id) {
    if (program[id].op == ir::Op::call && ir::builtin(program[id].name).header == ir::Header::random)
      given_.draws.emplace(id, given_.draws.size());
  }
  if (given_.draws.empty()) return;
  body += fmt::format("  Draws draws[{}];\n", given_.draws.size());
  arguments_.push_back({"sj::detail::Draws* sj_draws", "draws"});
}

void KernelWriter::add_saved(ir::Id id) {
  const std::string name = fmt::format("sj_saved{}", given_.saved.size());
  const std::string_view type = cpp_name_of(expression_.program[id].type.value_or(DType::f32));
  body += fmt::format("  Saved<Plan, {}> {};\n\n", type, name);
  arguments_.push_back({fmt::format("{}* {}", type, name), name});
  later_feeds_.push_back({name, fmt::format("{}* {}", type, name)});
  given_.saved[id] = name + "[0]";
}

void KernelWriter::add_extents() {
  const std::string type = fmt::format("Extents<sj::uint{}_t, {}>", spec_.wide_counts ? 64 : 32, spec_.rank);
  add_object({Owner::Kind::extents}, type + " extent{}");
  arguments_.push_back({fmt::format("const sj::detail::{}& {}", type, extents_name(expression_.program)),
                        "extent",
                        "extent",
                        {.uses_extents = true}});
}

void KernelWriter::add_object(Owner owner, std::string_view declaration) {
  constexpr std::array type_names = {
      "int32_t", "uint32_t", "int64_t", "uint64_t", "Reciprocal<uint32_t>", "Reciprocal<uint64_t>"};
  const std::string object = owner_name(owner);
  body += fmt::format("  {};\n", declaration);
  if (owner == Owner{} && spec_.batch_capacity > 0) body += "  schedule.block = block;\n";
  for (const Field& field : spec_.fields) {
    if (field.owner != owner) continue;
    Texts values;
    for (const std::optional<std::int64_t>& value : field.values) {
      if (!value) {
        const std::string name =
            fmt::format("{}_{}{}", object, field.name, field.is_array ? std::to_string(values.size()) : "");
        numbers_ += fmt::format("  {} {};\n", type_names.at(static_cast<std::size_t>(field.type)), name);
        values.push_back("p." + name);
      } else {
        values.push_back(std::to_string(*value));
      }
    }
    const std::string joined = listed(values);
    body += fmt::format("  {}.{} = {};\n", object, field.name,
                        field.is_array ? fmt::format("{{{}}}", joined) : joined);
  }
  body += '\n';
}

void KernelWriter::add_statement(const RenderOptions& options) {
  feeds_.insert(feeds_.end(), later_feeds_.begin(), later_feeds_.end());
  Texts objects;
  Texts values;
  Texts cell_values;
  for (const auto& [object, parameter] : feeds_) {
    cell_values.push_back("auto&" + parameter.substr(parameter.rfind(' ')));
    objects.push_back(object);
    values.push_back(parameter);
  }
  given_.has_narrow_floats = headers_for(expression_, spec_.dtypes).contains(ir::Header::narrow);
  lex::with_room_to_recurse(*expression_.program.source, [&] {
    statement = statement_of(expression_, arguments_, listed(values), given_, options.asserts_types);
    if (spec_.config.cell_program)
      add_cell_function(statement, *spec_.config.cell_program, arguments_, listed(cell_values));
  });
  objects.insert(objects.begin(), statement.names);
  body += fmt::format("{}  schedule.run({});\n", statement.binding, listed(objects));
}

}  // namespace scalarjit
