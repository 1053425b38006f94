#include "reference.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace example {
namespace {

double sum_of(std::span<const double> row) { return std::reduce(row.begin(), row.end()); }

void take_softmax(std::span<double> row) {
  for (double& value : row) value = std::exp(value);
  const double sum = sum_of(row);
  for (double& value : row) value /= sum;
}

void take_norm(std::span<double> row) {
  const auto count = static_cast<double>(row.size());
  const double mean = sum_of(row) / count;
  for (double& value : row) value -= mean;
  const double variance = std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / count;
  for (double& value : row) value /= std::sqrt(variance + 1e-5);
}

}  // namespace

Values reference(const Model& model, const std::vector<Values>& values, int id, Size size) {
  const Node& node = model.nodes[id];
  const Extents extents = node.extents_at(size);
  const auto argument = [&](int k, Extents at) {
    const auto [batch, rows, columns] = model.nodes[node.arguments[k]].extents_at(size);
    return values[node.arguments[k]][(at[0] % batch * rows + at[1] % rows) * columns + at[2] % columns];
  };
  const auto element = [&](Extents at) {
    switch (node.operation) {
      case Operation::gather: return argument(0, {0, std::llround(argument(1, at)), at[2]});
      case Operation::add: return argument(0, at) + argument(1, at);
      case Operation::multiply: return argument(0, at) * argument(1, at);
      case Operation::relu: return std::max(argument(0, at), 0.0);
      case Operation::transpose: return argument(0, {at[0], at[2], at[1]});
      case Operation::mirror: return argument(0, {at[0], at[1], extents[2] - 1 - at[2]});
      case Operation::product: {
        double sum = 0;
        for (std::int64_t k = 0; k < model.nodes[node.arguments[1]].extents[1]; ++k)
          sum += argument(0, {at[0], at[1], k}) * argument(1, {0, k, at[2]});
        return sum;
      }
      default: return argument(0, at);
    }
  };

  Values result(extents[0] * extents[1] * extents[2]);
  for (std::int64_t k = 0; k < extents[0] * extents[1]; ++k) {
    const std::span row = std::span(result).subspan(k * extents[2], extents[2]);
    for (std::int64_t column = 0; column < extents[2]; ++column)
      row[column] = element({k / extents[1], k % extents[1], column});
    if (node.operation == Operation::softmax) take_softmax(row);
    if (node.operation == Operation::norm) take_norm(row);
  }
  return result;
}

}  // namespace example
