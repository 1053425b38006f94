#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "codegen/kernel_writer.hpp"
#include "codegen/vocabulary.hpp"
#include "core/dtype.hpp"

namespace scalarjit {

std::string KernelWriter::element_type(int slot) const {
  const OperandKind kind = expression_.kinds[slot];
  const bool is_raw_bool = kind == OperandKind::raw && spec_.dtypes[slot] == DType::boolean;
  const auto* ordinary = std::get_if<OrdinaryCode>(&spec_.config.operands[slot]);
  const DType dtype = ordinary != nullptr && ordinary->is_widened ? DType::f32 : spec_.dtypes[slot];
  return (is_written(kind) ? "" : "const ") + (is_raw_bool ? "sj::BoolByte" : qualified_name_of(dtype));
}

/// A name stands for the element itself, and `xk` for something that `*` turns into it.
std::string KernelWriter::element_parameter(int slot) const {
  return fmt::format(fmt::runtime(expression_.program.is_named ? "{}& {}" : "sj::Element<{}> {}"),
                     element_type(slot), expression_.name_of(slot));
}

void KernelWriter::add_operand(int slot, const PointerCode& /*code*/) {
  arguments_.push_back(
      {fmt::format("{}* {}", element_type(slot), expression_.name_of(slot)), fmt::format("p.x{}", slot)});
}

void KernelWriter::add_operand(int slot, const OrdinaryCode& code) {
  const std::string name = fmt::format("x{}", slot);
  add_object({Owner::Kind::operand, slot}, fmt::format("{0} {1}(p.{1})", code.type, name));
  arguments_.push_back({element_parameter(slot),
                        fmt::format("{{{}}}", name),
                        fmt::format("{{value_at({}, site)}}", name),
                        {.operands = bit(slot)},
                        fmt::format("{}* {}", element_type(slot), expression_.name_of(slot))});
  feeds_.push_back({name, fmt::format("{}& {}", element_type(slot), name)});
}

void KernelWriter::add_operand(int slot, const InterleavedCode& code) {
  const std::vector<int>& slots = code.slots;
  const std::string name = fmt::format("x{}", slots.front());
  arguments_.push_back({element_parameter(slot),
                        fmt::format("{{{}.at[{}]}}", name, std::ranges::find(slots, slot) - slots.begin())});
  if (slot != slots.front()) return;
  add_object({Owner::Kind::operand, slot},
             fmt::format("{} {}(p.x{})", code.type, name, fmt::join(slots, ", p.x")));
  feeds_.push_back(
      {name, fmt::format("Array<{}, {}>& {}", qualified_name_of(spec_.dtypes[slot]), slots.size(), name)});
}

void KernelWriter::add_operand(int slot, const IndexedCode& code) {
  const std::string name = fmt::format("x{}", slot);
  add_object({Owner::Kind::operand, slot}, fmt::format("Table{} {}(p.{})", slot, name, name));
  places += fmt::format("namespace sj::detail {{ using Table{} = {}; }}\n\n", slot, code.type);
  arguments_.push_back(
      {fmt::format("sj::detail::Indexed<sj::detail::Table{}> {}", slot, expression_.name_of(slot)),
       fmt::format("{{{}}}", name),
       fmt::format("{{value_at(visits_to({}), site)}}", name),
       {.operands = bit(slot)}});
  later_feeds_.push_back(
      {fmt::format("visits_to({})", name), fmt::format("const Visit<Table{}>& {}", slot, name)});
}

void KernelWriter::add_row(const HeldRow& row) {
  const auto& [number, kind, stages] = row;
  const int slot = expression_.lookups.all[number].operand;
  const std::string name = fmt::format("sj_row{}", number);
  const std::string type = qualified_name_of(spec_.dtypes[slot]);
  const RowFinder finder = row_finder(expression_, number, stages, arguments_);
  places += finder.function;
  body += fmt::format("  const auto locate{} = [&](const auto& site) SJ_INLINE_LAMBDA {{ return {}; }};\n",
                      number, finder.call);
  body += fmt::format("  const auto {} = {}_of<Plan, {}>(x{}, locate{});\n\n", name,
                      stages.empty() ? "rows" : "ramps", kind, slot, number);
  arguments_.push_back({fmt::format("sj::detail::Held<{}>& {}", type, name), name});
  later_feeds_.push_back({name, fmt::format("Held<{}>& {}", type, name)});
  for (const auto& [place, own] : expression_.lookups.numbers) {
    if (std::cmp_equal(own, number)) given_.rows[place] = name;
  }
}

}  // namespace scalarjit
