#pragma once

#include <memory>

#include "program/graph_builder.hpp"

namespace scalarjit {

/// What a Fusion and its values share.
struct [[gnu::visibility("hidden")]] Value::Maker {
  static const std::shared_ptr<Maker>& of(const Fusion& fusion) { return fusion.maker_; }
  /// Checks a node and adds it. The values must be this fusion's.
  static Value add(const std::shared_ptr<Maker>& maker, program::Operation operation, Span<Value> values);
  /// The same for a node whose one input is this value.
  static Value add(const Value& value, program::Operation operation) {
    return add(value.maker_, std::move(operation), {value});
  }

  /// For those who know a value by its numbers.
  static program::Result result_of(const Value& value) { return {value.node_, value.result_}; }
  static Value value_of(const Fusion& fusion, program::Result result) {
    return {fusion.maker_, result.node, result.number};
  }

  [[nodiscard]] const fusion::View& view_of(const Value& value) const;

  program::Description description;
  program::GraphBuilder example;  ///< At the examples of the dynamic extents.
};

}  // namespace scalarjit
