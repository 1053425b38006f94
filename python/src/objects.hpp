#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "labels.hpp"
#include "scalarjit/scalar.hpp"
#include "scalarjit/span.hpp"

// Plain Python values as the library's, and the library's errors as Python's.

namespace scalarjit::python {

namespace nb = nanobind;

/// Owns the result of a call to Python's C interface, or throws that call's error.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// An attribute's name, which Python then finds by address. It is never freed, so keep it in a static.
inline PyObject* interned(const char* name) { return PyUnicode_InternFromString(name); }

/// Borrowed from the tuple.
inline Span<PyObject*> items_of(nb::handle tuple) {
  return {PySequence_Fast_ITEMS(tuple.ptr()), static_cast<std::size_t>(PyTuple_GET_SIZE(tuple.ptr()))};
}

/// A list of numbers as a tuple.
nb::tuple tuple_of(Span<std::int64_t> values);

Scalar scalar_from(nb::handle number, Argument argument);

/// From a sequence of numbers, or None.
std::vector<Scalar> scalars_from(nb::handle numbers, const Labels& labels);

/// Inside a catch block, sets Python's error from the exception.
void raise_current_exception();

}  // namespace scalarjit::python
