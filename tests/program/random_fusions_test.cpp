#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "conformance/seeds.hpp"
#include "conformance/trial.hpp"
#include "core/immortal.hpp"
#include "fusion/views.hpp"
#include "scalarjit/scalarjit.hpp"
#include "support/devices.hpp"

// Random fusions against their nodes run one by one. Sums are of small integers, so no order of adding shows.

namespace scalarjit::test {
namespace {

using Numbers = std::vector<std::int64_t>;

struct NodeKernels {
  std::vector<ScalarKernel> unary = {
      ScalarKernel("*x0 = *x1 * 0.37f + 1"), ScalarKernel("*x0 = sqrt(fabs(*x1)) / 3"),
      ScalarKernel("*x0 = *x1 + index(-1) * 0.1f - extent(0) + i % 3"),
      ScalarKernel("float s = 0; for (int k = 1; k < 4; ++k) if (*x1 > k) s += *x1 / k; *x0 = s"),
      ScalarKernel("float a[] = {*x1, 2}; *x0 = a[0] - a[1]")};
  std::vector<ScalarKernel> binary = {ScalarKernel("*x0 = *x1 + *x2"), ScalarKernel("*x0 = *x1 * *x2 / 7"),
                                      ScalarKernel("*x0 = *x1 > *x2 ? *x2 : -*x1")};
  ScalarKernel pair{"float d = *x2 - *x3; *x0 = d * s0; *x1 = fabs(d)", {.scalars = {DType::f32}}};
  std::vector<ScalarKernel> reductions = {
      ScalarKernel("*x0 = reduce_sum(rint(clamp(*x1, -9.f, 9.f)))", {.reduce_axes = {0}}),
      ScalarKernel("*x0 = reduce_max(*x1)", {.reduce_axes = {0}}),
      ScalarKernel("*x0 = reduce_argmin(*x1)", {.reduce_axes = {0}})};
  std::vector<ScalarKernel> keeping_shape = {
      ScalarKernel("float d = *x1 - reduce_min(*x1); *x0 = d / (1 + reduce_max(d))", {.reduce_axes = {0}}),
      ScalarKernel("*x0 = scan_max(*x1)", {.reduce_axes = {0}})};
  ScalarKernel gather{"*x0 = x1[int64_t(fmin(fabs(*x2) * 7, 1e6f)) % x1.size()]",
                      {.kinds = {OperandKind::out, OperandKind::indexed}}};
  ScalarKernel scatter{"atomic_max(x0[(i * 5) % x0.size()], *x1)", {.kinds = {OperandKind::indexed_out}}};
};

/// A value, and the dense tensor that it must come to.
struct Twin {
  Value value;
  DeviceTensor tensor;

  [[nodiscard]] int rank() const { return tensor.shape().rank(); }
  [[nodiscard]] Numbers extents() const { return fusion::extents_of(tensor.shape()); }
};

std::vector<std::byte> bytes_of(const DeviceTensor& tensor) {
  std::vector<std::byte> bytes(tensor.shape().count() * size_of(tensor.dtype()));
  tensor.copy_to_host(bytes.data(), bytes.size());
  return bytes;
}

class FusionTrial {
 public:
  FusionTrial(Dice& dice, Device device) : dice_(dice), device_(device) {
    Numbers extents;
    for (int axis = dice.between(1, 3); axis > 0; --axis)
      extents.push_back(dice.pick(Numbers{2, 3, 4, 6, 8, 12}));
    if (dice.one_in(3))
      extents[dice.between(0, static_cast<int>(extents.size()) - 1)] *= dice.pick(Numbers{16, 50, 333});
    pool_.push_back(input(extents));
    for (int nodes = dice.between(3, 12); nodes > 0; --nodes) add_node();
    add_output(pool_.back());
    for (int more = dice.between(0, 2); more > 0; --more) add_output(any());
    const auto fits = [&](const Twin& each) {
      return each.extents() == pool_[0].extents() && each.tensor.dtype() == pool_[0].tensor.dtype();
    };
    if (const auto found = std::find_if(pool_.rbegin(), pool_.rend(), fits); dice.one_in(3)) {
      fusion.update(pool_[0].value, found->value);
      expected_.emplace_back(inputs_[0], dense(found->tensor));
    }
  }

  void check(const Program& program) const {
    std::vector<void*> pointers;
    for (const std::vector<DeviceTensor>* tensors : {&inputs_, &outputs_}) {
      for (const DeviceTensor& tensor : *tensors) pointers.push_back(tensor.data());
    }
    program.run({pointers, {1.5f}});
    for (std::size_t k = 0; k < expected_.size(); ++k)
      EXPECT_TRUE(bytes_of(expected_[k].first) == bytes_of(expected_[k].second)) << "result " << k;
  }

  Fusion fusion;

 private:
  DType some_type() { return dice_.one_in(2) ? DType::f32 : DType::bf16; }
  Twin any() { return dice_.one_in(3) ? dice_.pick(pool_) : pool_.back(); }
  int axis_of(const Twin& twin) { return dice_.between(0, twin.rank() - 1); }
  static DeviceTensor dense(const TensorView& view) {
    return to_copy(view, {}, {}, MemoryFormat::contiguous);
  }

  DeviceTensor in_some_order(DType dtype, const Numbers& extents) {
    Numbers order(extents.size());
    for (std::int64_t& place : order) place = dice_.one_in(3) ? dice_.between(0, 9) : 0;
    return DeviceTensor::empty(device_, {dtype, fusion::dense_in_order(extents, order)});
  }

  Twin input(const Numbers& extents) {
    std::vector<float> values(StridedShape::row_major(extents).count());
    for (float& value : values) value = static_cast<float>(dice_.between(-500, 500)) / 77;
    const DeviceTensor drawn = DeviceTensor::empty(device_, extents, DType::f32);
    drawn.copy_from_host(values.data(), values.size() * sizeof(float));
    const DeviceTensor& tensor = inputs_.emplace_back(in_some_order(some_type(), extents));
    tensor.copy_from(drawn);
    return {fusion.input(tensor.layout()), dense(tensor)};
  }

  void add_output(const Twin& twin) {
    const DeviceTensor& tensor = outputs_.emplace_back(in_some_order(twin.tensor.dtype(), twin.extents()));
    fusion.output(twin.value, tensor.layout());
    expected_.emplace_back(tensor, twin.tensor);
  }

  /// One that broadcasts to the shape.
  Twin partner_of(const Twin& twin) {
    for (int tries = 0; tries < 6; ++tries) {
      Twin other = dice_.pick(pool_);
      const auto stretches = [](std::int64_t from, std::int64_t to) { return from == to || from == 1; };
      if (std::ranges::equal(other.extents(), twin.extents(), stretches)) return other;
    }
    return input(fusion::keeping(twin.extents(), dice_.between(0, 31) | (dice_.one_in(2) ? 31 : 0)));
  }

  /// The outputs come first among the kernel's operands.
  void call(const ScalarKernel& kernel, const std::vector<Twin>& arguments, const Numbers& extents,
            Span<Scalar> scalars = {}) {
    NodeOptions options;
    if (!scalars.empty()) options.scalars = {scalar_};
    std::vector<DeviceTensor> results;
    while (results.size() + arguments.size() < kernel.kinds().size())
      results.push_back(DeviceTensor::empty(device_, extents, options.dtypes.emplace_back(some_type())));
    std::vector<TensorView> views(results.begin(), results.end());
    std::vector<Value> values;
    for (const Twin& argument : arguments) {
      views.push_back(argument.tensor);
      values.push_back(argument.value);
    }
    kernel(views, scalars);
    const Value first = fusion.call(kernel, values, options);
    for (int k = 0; k < std::ssize(results); ++k) pool_.push_back({first[k].broadcast(extents), results[k]});
  }

  void add_view(const Twin& twin) {
    const int axis = axis_of(twin);
    const std::int64_t extent = twin.extents()[axis];
    std::vector<int> order(twin.rank());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[axis], order[axis_of(twin)]);
    Numbers extents = {twin.tensor.shape().count()};
    for (const std::int64_t factor : {dice_.between(2, 4), dice_.between(2, 6)}) {
      if (extents[0] % factor == 0) extents[0] /= extents.emplace_back(factor);
    }
    const std::int64_t start = dice_.one_in(2) ? extent / 2 : 0;
    const std::int64_t stop = start == 0 ? (extent + 1) / 2 : extent;
    const std::int64_t step = dice_.between(1, 2);
    switch (dice_.between(0, 5)) {
      case 0: return pool_.push_back({twin.value.flip(axis), dense(twin.tensor.flip(axis))});
      case 1:
        return pool_.push_back(
            {twin.value.slice(axis, start, stop, step), dense(twin.tensor.slice(axis, start, stop, step))});
      case 2:
      case 3: return pool_.push_back({twin.value.permute(order), dense(twin.tensor.permute(order))});
      default: return pool_.push_back({twin.value.reshape(extents), twin.tensor.view(extents)});
    }
  }

  void add_concat(const Twin& twin) {
    const int axis = axis_of(twin);
    const std::int64_t cut =
        dice_.one_in(2) ? twin.extents()[axis] / 2 : dice_.between(0, static_cast<int>(twin.extents()[axis]));
    const std::int64_t end = twin.extents()[axis];
    pool_.push_back(
        {fusion.concat({twin.value.slice(axis, cut, end), twin.value.slice(axis, 0, cut)}, axis),
         dense(concat({twin.tensor.slice(axis, cut, end), twin.tensor.slice(axis, 0, cut)}, axis))});
  }

  /// Joins a value to one that is made from it, where both may be wanted in memory.
  void add_growth(const Twin& twin) {
    const int axis = axis_of(twin);
    do {
      call(dice_.pick(dice_.one_in(2) ? kernels_.unary : kernels_.keeping_shape), {twin}, twin.extents());
    } while (pool_.back().tensor.dtype() != twin.tensor.dtype());
    const Twin made = pool_.back();
    pool_.push_back(
        {fusion.concat({twin.value, made.value}, axis), dense(concat({twin.tensor, made.tensor}, axis))});
    if (dice_.one_in(2)) add_external(Twin(pool_.back()));
  }

  void add_pad(const Twin& twin) {
    Numbers before;
    Numbers after;
    Numbers extents = twin.extents();
    for (std::int64_t& extent : extents)
      extent += before.emplace_back(dice_.one_in(3) ? dice_.between(1, 2) : 0) +
                after.emplace_back(dice_.one_in(3) ? 1 : 0);
    const DeviceTensor padded = DeviceTensor::empty(device_, extents, twin.tensor.dtype());
    fill(padded, 0.25);
    DeviceTensor inner = padded;
    for (int axis = 0; axis < twin.rank(); ++axis)
      inner = inner.slice(axis, before[axis], extents[axis] - after[axis]);
    inner.copy_from(twin.tensor);
    pool_.push_back({twin.value.pad(before, after, 0.25), padded});
  }

  void add_scatter(const Twin& target) {
    const Twin source = any();
    const DeviceTensor result = dense(target.tensor);
    kernels_.scatter({result, source.tensor});
    pool_.push_back({fusion.call(kernels_.scatter, {target.value, source.value}), result});
  }

  void add_external(const Twin& twin) {
    const auto step = [](Span<TensorView> from, Span<TensorView> to, Stream stream) {
      copy_(to[0], from[0].flip(0), stream);
    };
    const Value given =
        dice_.one_in(2)
            ? twin.value
            : fusion.store(twin.value, in_some_order(twin.tensor.dtype(), twin.extents()).layout());
    pool_.push_back(
        {fusion.external(step, {given}, {in_some_order(twin.tensor.dtype(), twin.extents()).layout()}),
         dense(twin.tensor.flip(0))});
  }

  void add_node() {
    const Twin twin = any();
    std::vector<int> axes = {axis_of(twin)};
    if (const int other = axis_of(twin); other != axes[0] && dice_.one_in(3)) axes.push_back(other);
    const int sort = dice_.between(0, 26);
    if (sort < 4) return call(dice_.pick(kernels_.unary), {twin}, twin.extents());
    if (sort < 9) return call(dice_.pick(kernels_.binary), {twin, partner_of(twin)}, twin.extents());
    if (sort < 10) return call(kernels_.pair, {twin, partner_of(twin)}, twin.extents(), {1.5f});
    if (sort < 13) {
      call(dice_.pick(kernels_.reductions).over(axes), {twin},
           fusion::keeping(twin.extents(), ~(1U << axes[0] | 1U << axes.back())));
      return dice_.one_in(2) ? call(dice_.pick(kernels_.binary), {twin, pool_.back()}, twin.extents())
                             : void();
    }
    if (sort < 14) return call(dice_.pick(kernels_.keeping_shape).over(axes), {twin}, twin.extents());
    if (sort < 15) return call(kernels_.gather, {dice_.pick(pool_), twin}, twin.extents());
    if (sort < 16) return add_scatter(twin);
    if (sort < 17) return add_external(twin);
    if (sort < 18) return add_pad(twin);
    if (sort < 20) return add_concat(twin);
    return sort < 22 ? add_growth(twin) : add_view(twin);
  }

  Dice& dice_;
  Device device_;
  const NodeKernels& kernels_ = immortal<NodeKernels>();
  NodeScalar scalar_ = fusion.scalar();
  std::vector<Twin> pool_;
  std::vector<DeviceTensor> inputs_;
  std::vector<DeviceTensor> outputs_;
  std::vector<std::pair<DeviceTensor, DeviceTensor>>
      expected_;  ///< What a run writes, and what that must be.
};

using RandomFusions = OnEachDevice;

TEST_P(RandomFusions, GiveTheBitsOfTheirNodes) {
  for_each_seed(13'000'000, device().is_gpu() ? 100 : 4, [](int /*k*/, int seed) {
    Dice dice(seed);
    const FusionTrial trial(dice, device());
    SCOPED_TRACE(trial.fusion.save() + trial.fusion.explain());
    trial.check(trial.fusion.compile(device(), {.alignment = 32}));
  });
}

INSTANTIATE_ON_CPU_AND_GPU(RandomFusions);

}  // namespace
}  // namespace scalarjit::test
