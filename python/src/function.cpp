#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>

#include "bindings.hpp"
#include "kernel.hpp"
#include "torch.hpp"

// The part of a Function's call that repeats. Python decides all that follows from the arguments' types and
// layouts, once, and this remembers the answer.

namespace scalarjit::python {
namespace {

/// An output that a call allocates, from a _types.Layout and an _adapter.Maker or None.
class Result {
 public:
  Result(nb::handle layout, nb::handle maker, Device device) : layout_(nb::borrow(layout)) {
    if (maker.is_none()) return;
    make_ = maker.attr("make");
    arguments_ = maker.attr("arguments");
    address_of_ = maker.attr("address_of");
    current_device_ = maker.attr("current_device");
    using Numbers = std::vector<std::int64_t>;
    view_ = {nullptr, parse_dtype(nb::cast<std::string_view>(layout.attr("dtype"))),
             StridedShape(nb::cast<Numbers>(layout.attr("shape")), nb::cast<Numbers>(layout.attr("strides"))),
             device};
  }

  /// Makes an array of the same kind as `like`, and appends it to the operands.
  nb::object add_to(Operands& operands, nb::handle like, bool is_on_current_stream) const {
    if (!is_on_current_stream || !make_.is_valid() ||
        (!current_device_.is_none() && nb::cast<int>(current_device_()) != view_.device.index)) {
      const auto stream = reinterpret_cast<std::uintptr_t>(operands.stream().handle());
      nb::object array = framework_of(like).adapter.attr("empty")(like, layout_, nb::none(), stream);
      operands.add_result(array);
      return array;
    }
    nb::object array = checked(PyObject_Call(make_.ptr(), arguments_.ptr(), nullptr));
    TensorView view = view_;
    view.data = PyLong_AsVoidPtr(checked(PyObject_CallOneArg(address_of_.ptr(), array.ptr())).ptr());
    operands.add_result(array, view);
    return array;
  }

 private:
  nb::object layout_;
  nb::object make_;
  nb::object arguments_;
  nb::object address_of_;
  nb::object current_device_;
  TensorView view_;
};

/// A _planner.Plan.
struct FunctionPlan {
  nb::object original;
  nb::object owner;
  const Kernel* kernel = nullptr;
  /// The operand whose framework allocates the results.
  std::size_t like = 0;
  std::vector<Result> results{};

  FunctionPlan(nb::handle plan, Span<TensorView> views)
      : original(nb::borrow(plan)),
        owner(plan.attr("kernel")),
        kernel(nb::cast<const Kernel*>(owner)),
        like(nb::cast<std::size_t>(plan.attr("like"))) {
    for (const nb::handle result : plan.attr("results")) {
      results.emplace_back(result[0], result[1], views[like].device);
    }
  }
};

nb::tuple described(const TensorView& view) {
  return nb::make_tuple(name_of(view.dtype), tuple_of(view.shape.extents()), tuple_of(view.shape.strides()));
}

/// In an output's place, None and a shape ask for a new array.
bool is_new(nb::handle output) { return output.is_none() || PyTuple_CheckExact(output.ptr()); }

/// A call's arguments, sorted by what they are to the kernel.
struct FunctionArguments {
  std::vector<PyObject*> arrays;
  std::vector<OperandKind> kinds;
  std::vector<Scalar> scalars;
};

class Function {
 public:
  Function(std::vector<std::string> names, std::size_t inputs, nb::object planner)
      : names_(std::move(names)),
        inputs_(inputs),
        outputs_(names_.size() - inputs),
        planner_(std::move(planner)) {}

  /// Returns the outputs as a tuple. Returns None, having done nothing, for a call with a wrong count or no
  /// array, and unless `is_dispatched` for one that PyTorch has to see as an operator. Returns the call's
  /// _planner.Plan in the same way if only autograd has to see it.
  nb::object call(const nb::tuple& given, nb::handle shape, nb::handle stream, bool is_dispatched) {
    const Span<PyObject*> arguments = items_of(given);
    if (arguments.size() != inputs_ && arguments.size() != inputs_ + outputs_) return nb::none();
    if (!is_dispatched && is_watched(arguments)) return nb::none();
    FunctionArguments sorted = sort(arguments);
    if (sorted.arrays.empty()) return nb::none();
    const auto label = [this, &arguments](std::size_t operand) { return label_of(arguments, operand); };
    Operands operands(sorted.arrays, sorted.kinds, stream, Purpose::run, label);
    const std::shared_ptr<const FunctionPlan> plan = plan_for(given, operands.views(), shape);
    if (!is_dispatched && operands.gradient_input()) return plan->original;

    operands.require(plan->kernel->backend);
    nb::object outputs = checked(PyTuple_New(static_cast<Py_ssize_t>(outputs_)));
    auto result = plan->results.begin();
    for (std::size_t output = 0; output < outputs_; ++output) {
      nb::object array = arguments.size() > inputs_ ? nb::borrow(arguments[inputs_ + output]) : nb::none();
      if (is_new(array)) {
        array = (result++)->add_to(operands, sorted.arrays[plan->like], stream.is_none());
      }
      PyTuple_SET_ITEM(outputs.ptr(), static_cast<Py_ssize_t>(output), array.release().ptr());
    }
    try {
      operands.run([&] {
        const Span<TensorView> views = operands.views();
        const Span<OperandKind> kinds = plan->kernel->kernel.kinds();
        for (std::size_t operand = sorted.arrays.size(); operand < views.size(); ++operand) {
          if (kinds[operand] != OperandKind::out) clear(views[operand], operands.stream());
        }
        plan->kernel->kernel(views, sorted.scalars, operands.stream());
      });
    } catch (const Error& error) {
      const auto& [operand, place] = error.subject();
      // On a GPU, a coordinate out of range is an earlier call's.
      const bool is_earlier = error.code() == ErrorCode::index && operands.views()[0].device.is_gpu();
      if (!operand || is_earlier) throw;
      throw Error(error.code(), error.what(), {label(*operand).operand, place});
    }
    return outputs;
  }

 private:
  /// Trades about a kilobyte an entry against asking Python again, which compiles nothing.
  static constexpr std::size_t capacity = 1024;

  /// The kernel's operands are the arrays that are given, and then the outputs that are not.
  [[nodiscard]] Label label_of(Span<PyObject*> arguments, std::size_t operand) const {
    std::vector<std::size_t> positions;
    for (std::size_t position = 0; position < names_.size(); ++position) {
      if (position >= inputs_ || !framework_of(arguments[position]).is_number) positions.push_back(position);
    }
    std::stable_partition(positions.begin(), positions.end(), [&](std::size_t position) {
      return position < inputs_ || (position < arguments.size() && !is_new(arguments[position]));
    });
    return {names_[positions.at(operand)], static_cast<int>(positions[operand])};
  }

  [[nodiscard]] FunctionArguments sort(Span<PyObject*> arguments) const {
    const Labels numbers = [this](std::size_t position) { return Label{"scalar " + names_[position]}; };
    FunctionArguments sorted;
    sorted.arrays.reserve(arguments.size());
    sorted.kinds.reserve(arguments.size());
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      const nb::handle argument = arguments[index];
      const bool is_input = index < inputs_;
      if (!is_input && is_new(argument)) continue;
      if (const Framework& framework = framework_of(argument); is_input && framework.is_number) {
        const nb::object number =
            framework.unwrap.is_valid() ? framework.unwrap(argument) : nb::borrow(argument);
        sorted.scalars.push_back(scalar_from(number, {numbers, index}));
      } else {
        sorted.arrays.push_back(argument.ptr());
        sorted.kinds.push_back(is_input ? OperandKind::in : OperandKind::inout);
      }
    }
    return sorted;
  }

  /// Sets key_ to all that a plan depends on. It runs no Python code.
  void make_key(Span<PyObject*> arguments, Span<TensorView> views, nb::handle shape) {
    key_.clear();
    const auto add = [&](Span<std::int64_t> values) {
      key_.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(std::int64_t));
    };
    add(std::ssize(arguments));
    // framework_of keeps these types alive.
    for (PyObject* argument : arguments) add(reinterpret_cast<std::intptr_t>(Py_TYPE(argument)));
    for (const TensorView& view : views) {
      const int device = view.device == Device::host() ? -1 : view.device.index;
      add({device, static_cast<std::int64_t>(view.dtype), view.shape.rank()});
      add(view.shape.extents());
      add(view.shape.strides());
    }
    const auto add_shape = [&](nb::handle extents) {
      add(std::ssize(items_of(extents)));
      for (PyObject* extent : items_of(extents)) {
        std::int64_t number = -1;  // Python refuses whatever is no extent.
        nb::try_cast(nb::handle(extent), number);
        add(number);
      }
    };
    for (std::size_t position = inputs_; position < arguments.size(); ++position) {
      if (PyTuple_CheckExact(arguments[position])) add_shape(arguments[position]);
    }
    if (!shape.is_none()) add_shape(shape);
  }

  std::shared_ptr<const FunctionPlan> plan_for(const nb::tuple& arguments, Span<TensorView> views,
                                               nb::handle shape) {
    make_key(items_of(arguments), views, shape);
    if (const auto found = plans_.find(key_); found != plans_.end()) return found->second;

    std::string key = key_;  // Another thread may call while Python plans.
    nb::list layouts;
    for (const TensorView& view : views) layouts.append(described(view));
    auto plan = std::make_shared<const FunctionPlan>(planner_(arguments, layouts, shape), views);
    const Plans dropped = plans_.size() < capacity ? Plans() : std::exchange(plans_, {});
    plans_.try_emplace(std::move(key), plan);
    return plan;
  }

  using Plans = std::unordered_map<std::string, std::shared_ptr<const FunctionPlan>>;

  std::vector<std::string> names_;
  std::size_t inputs_;
  std::size_t outputs_;
  nb::object planner_;
  // The GIL guards these.
  std::string key_;
  Plans plans_;
};

/// The slot that Python gave scalarjit.Function for its __call__ method.
ternaryfunc call_in_python = nullptr;

/// Makes the usual call with no Python frame, which would take a tenth of its time. It leaves the rest to
/// the method. torch.compile does not use the slot, and so traces the method.
PyObject* call_function(PyObject* self, PyObject* arguments, PyObject* keywords) try {
  static PyObject* const core = interned("_core");
  static PyObject* const is_direct = interned("_is_direct");
  if (keywords != nullptr || !checked(PyObject_GetAttr(self, is_direct)).is(Py_True)) {
    return call_in_python(self, arguments, keywords);
  }
  const nb::object function = checked(PyObject_GetAttr(self, core));
  nb::object outputs = nb::none();
  try {
    outputs = nb::cast<Function&>(function).call(nb::borrow<nb::tuple>(arguments), Py_None, Py_None, false);
  } catch (const std::exception&) {
    raise_current_exception();
    const nb::python_error raised;
    nb::handle(self).attr("_raise_unless_pytorch_may_serve")(raised.value(), nb::handle(arguments));
  }
  if (!outputs.is_none() && !PyTuple_CheckExact(outputs.ptr())) {
    static nb::handle record;
    if (!record.is_valid())
      record = nb::getattr(nb::module_::import_("scalarjit._function_autograd"), "record").release();
    outputs = record(nb::handle(self), outputs, nb::handle(arguments));
  }
  return outputs.is_none() ? call_in_python(self, arguments, nullptr) : Py_NewRef(items_of(outputs)[0]);
} catch (...) {
  raise_current_exception();
  return nullptr;
}

nb::tuple describe_array(nb::handle array, const std::string& name, int position) {
  return described(view_of_array(array, [&](std::size_t) { return Label{name, position}; }));
}

/// For a new output that was made outside a call.
void clear_array(nb::handle array, nb::handle stream) {
  const Operands operands({array.ptr()}, {OperandKind::out}, stream, Purpose::dispatched);
  operands.run([&] { clear(operands.views()[0], operands.stream()); });
}

}  // namespace

void bind_functions(nb::module_& core) {
  const auto any = nb::arg().none();
  core.def("describe", describe_array, any, nb::arg(), nb::arg());
  core.def("clear", clear_array, nb::arg(), any);
  core.def("shorten_calls", [](const nb::type_object& type) {
    const ternaryfunc slot =
        std::exchange(reinterpret_cast<PyTypeObject*>(type.ptr())->tp_call, call_function);
    if (slot != call_function) call_in_python = slot;
  });
  nb::class_<Function>(core, "Function")
      .def(nb::init<std::vector<std::string>, std::size_t, nb::object>())
      .def("call", &Function::call, nb::arg(), any, any, nb::arg());
}

}  // namespace scalarjit::python
