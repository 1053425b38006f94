#include "scalarjit/fusion.hpp"

#include <utility>

#include "core/fail.hpp"
#include "program/explain.hpp"
#include "program/maker.hpp"
#include "program/program.hpp"
#include "program/saved.hpp"

namespace scalarjit {

using Sort = program::Operation::Sort;

Value Value::Maker::add(const std::shared_ptr<Maker>& maker, program::Operation operation,
                        Span<Value> values) {
  program::Description& description = maker->description;
  for (const Value& value : values) operation.inputs.push_back(result_of(value));
  const auto node = static_cast<int>(description.nodes.size());
  description.nodes.push_back(std::move(operation));
  try {
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (values[k].maker_ != maker)
        fail(ErrorCode::invalid_argument, "{}: value {} is from another fusion", description.name_of(node),
             k);
    }
    maker->example.add(description, description.examples);
  } catch (...) {
    description.nodes.pop_back();
    throw;
  }
  return {maker, node, 0};
}

const fusion::View& Value::Maker::view_of(const Value& value) const {
  const std::vector<fusion::View>& results = example.results_of(value.node_);
  if (value.result_ < 0 || value.result_ >= std::ssize(results))
    fail(ErrorCode::invalid_argument, "{} has {} result(s), so none has number {}",
         description.name_of(value.node_), results.size(), value.result_);
  return results[value.result_];
}

DType Value::dtype() const { return maker_->example.graph.tensors[maker_->view_of(*this).tensor].dtype; }

std::vector<std::int64_t> Value::extents() const { return fusion::extents_of(maker_->view_of(*this).shape); }

Value Value::operator[](int k) const {
  Value other(maker_, node_, k);
  (void)maker_->view_of(other);
  return other;
}

Value Value::slice(int axis, Extent start, Extent stop, Extent step) const {
  return Maker::add(*this, {.sort = Sort::slice, .numbers = {axis, start, stop, step}});
}

Value Value::index(int axis, Extent position) const {
  return Maker::add(*this, {.sort = Sort::index, .numbers = {axis, position}});
}

Value Value::flip(int axis) const { return Maker::add(*this, {.sort = Sort::flip, .numbers = {axis}}); }

Value Value::permute(Span<int> order) const {
  return Maker::add(*this, {.sort = Sort::permute, .numbers = Extents(order.begin(), order.end())});
}

Value Value::broadcast(const Extents& extents) const {
  return Maker::add(*this, {.sort = Sort::broadcast, .numbers = extents});
}

Value Value::repeat(int axis, Extent count) const {
  return Maker::add(*this, {.sort = Sort::repeat, .numbers = {axis, count}});
}

Value Value::reshape(const Extents& extents) const {
  return Maker::add(*this, {.sort = Sort::reshape, .numbers = extents});
}

Value Value::as_strided(const Extents& extents, const Extents& strides, Extent offset) const {
  return Maker::add(*this, {.sort = Sort::as_strided, .layouts = {{dtype(), extents, strides, offset}}});
}

Value Value::pad(const Extents& before, const Extents& after, NodeScalar fill) const {
  Extents amounts = before;
  // Lists of two lengths then cannot add up to the right one.
  if (before.size() == after.size()) amounts.insert(amounts.end(), after.begin(), after.end());
  if (before.size() != after.size()) amounts.assign(1, 0);
  return Maker::add(*this,
                    {.sort = Sort::pad, .numbers = std::move(amounts), .options = {.scalars = {fill}}});
}

Fusion::Fusion() : maker_(std::make_shared<Value::Maker>()) {}

Extent Fusion::extent(std::int64_t example) {
  std::vector<std::int64_t>& examples = maker_->description.examples;
  examples.push_back(example);
  return {example, static_cast<int>(examples.size()) - 1};
}

NodeScalar Fusion::scalar() { return {0, maker_->description.scalars++}; }

Value Fusion::input(const DynamicLayout& layout, std::string name) {
  return Value::Maker::add(
      maker_, {.sort = Sort::input, .layouts = {layout}, .options = {.name = std::move(name)}}, {});
}

Value Fusion::call(const ScalarKernel& kernel, Span<Value> values, NodeOptions options) {
  return Value::Maker::add(maker_, {.sort = Sort::call, .options = std::move(options), .kernel = kernel},
                           values);
}

Value Fusion::concat(Span<Value> values, int axis) {
  return Value::Maker::add(maker_, {.sort = Sort::concat, .numbers = {axis}}, values);
}

Value Fusion::store(const Value& value, const DynamicLayout& layout) {
  return Value::Maker::add(maker_, {.sort = Sort::store, .layouts = {layout}}, {value});
}

Value Fusion::external(External step, Span<Value> values, Span<DynamicLayout> results, std::string name) {
  return Value::Maker::add(maker_,
                           {.sort = Sort::external,
                            .layouts = {results.begin(), results.end()},
                            .options = {.name = std::move(name)},
                            .step = std::move(step)},
                           values);
}

void Fusion::output(const Value& value) { Value::Maker::add(maker_, {.sort = Sort::output}, {value}); }

void Fusion::output(const Value& value, const DynamicLayout& layout) {
  Value::Maker::add(maker_, {.sort = Sort::output, .layouts = {layout}}, {value});
}

void Fusion::update(const Value& input, const Value& value) {
  Value::Maker::add(maker_, {.sort = Sort::update}, {input, value});
}

Program Fusion::compile(Device device, const ProgramOptions& options) const {
  return Program::State::compile(maker_->description, device, options);
}

std::string Fusion::explain() const {
  return explain_steps(maker_->description,
                       program::find_steps(maker_->description, maker_->description.examples));
}

std::string Fusion::save() const { return program::saved_text(maker_->description); }

Fusion Fusion::load(std::string_view saved, const std::map<std::string, External>& steps) {
  Fusion fusion;
  program::Description description = program::parse_saved(saved);
  fusion.maker_->description = {description.examples, description.scalars};
  for (program::Operation& operation : description.nodes) {
    if (const auto found = steps.find(operation.options.name); found != steps.end())
      operation.step = found->second;
    Value::Maker::add(fusion.maker_, std::move(operation), {});
  }
  return fusion;
}

}  // namespace scalarjit
