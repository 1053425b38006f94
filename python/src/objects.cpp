#include "objects.hpp"

#include <cmath>
#include <new>
#include <string_view>

#include "core/fail.hpp"

namespace scalarjit::python {
namespace {

Scalar integer_scalar(nb::handle integer, Argument argument) {
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow == 0) return value;
  const std::uint64_t large = PyLong_AsUnsignedLongLong(integer.ptr());
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  argument.refuse(ErrorCode::type, "is an integer of more than 64 bits; pass it as a float");
}

/// A compiler's output need not be valid UTF-8.
nb::object lenient_text(std::string_view text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

/// Raises what a function of scalarjit._errors makes of the arguments.
void raise_from(const char* maker, const ErrorSubject& subject, const auto&... arguments) {
  try {
    const nb::object raised = nb::module_::import_("scalarjit._errors").attr(maker)(arguments...);
    if (subject.operand) raised.attr("operand") = *subject.operand;
    if (const std::optional<TextPlace>& place = subject.place) {
      raised.attr("file") = lenient_text(place->file);
      raised.attr("line") = place->line;
      raised.attr("column") = place->column;
    }
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  } catch (nb::python_error& failure) {
    failure.restore();
  }
}

}  // namespace

nb::tuple tuple_of(Span<std::int64_t> values) {
  nb::list list;
  for (const std::int64_t value : values) list.append(value);
  return nb::tuple(list);
}

Scalar scalar_from(nb::handle number, Argument argument) {
  if (PyFloat_Check(number.ptr())) return PyFloat_AS_DOUBLE(number.ptr());
  if (const nb::object integer = nb::steal(PyNumber_Index(number.ptr())); integer.is_valid()) {
    return integer_scalar(integer, argument);
  }
  PyErr_Clear();
  const Py_complex value = PyComplex_AsCComplex(number.ptr());
  if (PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    argument.refuse(ErrorCode::type, "is a {}, but must be a number", Py_TYPE(number.ptr())->tp_name);
  }
  if (value.imag == 0 && !std::signbit(value.imag)) return value.real;
  return std::complex(value.real, value.imag);
}

std::vector<Scalar> scalars_from(nb::handle numbers, const Labels& labels) {
  std::vector<Scalar> scalars;
  if (numbers.is_none()) return scalars;
  if (PySequence_Check(numbers.ptr()) == 0) {
    fail(ErrorCode::type, "scalars is a {}, but must be a sequence, as in scalars=[2.0]",
         Py_TYPE(numbers.ptr())->tp_name);
  }
  const nb::object tuple = checked(PySequence_Tuple(numbers.ptr()));
  scalars.reserve(items_of(tuple).size());
  for (PyObject* number : items_of(tuple)) scalars.push_back(scalar_from(number, {labels, scalars.size()}));
  return scalars;
}

void raise_current_exception() {
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const CompileError& error) {
    raise_from("CompileError", error.subject(), lenient_text(error.what()), lenient_text(error.log()),
               lenient_text(error.source()));
  } catch (const Error& error) {
    raise_from("error", error.subject(), static_cast<int>(error.code()), lenient_text(error.what()));
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetObject(PyExc_RuntimeError, lenient_text(error.what()).ptr());
  }
}

}  // namespace scalarjit::python
