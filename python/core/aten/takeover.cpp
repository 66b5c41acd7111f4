// One of PyTorch's kernels, taken over. It is not in Python, so that a call which goes back costs
// little, and the compiler finds no frame to trace.
#include <nanobind/nanobind.h>

#include <cstdint>
#include <utility>

#include "python/core/aten/aten.h"

namespace sylvite::python {

namespace nb = nanobind;

namespace {

struct Takeover {
  // `attempt` returns None for a call that is to go back. So does a false `gate`, unless it is
  // None.
  Takeover(nb::object gate, nb::object attempt, nb::object pytorchs)
      : gate(std::move(gate)), attempt(std::move(attempt)), pytorchs(std::move(pytorchs)) {}

  // PyTorch's own kernel wants the dispatcher's keys, which come first.
  nb::object operator()(const nb::args& with_keys, const nb::kwargs& named) {
    const auto count = static_cast<Py_ssize_t>(with_keys.size());
    const nb::object plain = nb::steal(PyTuple_GetSlice(with_keys.ptr(), 1, count));
    const auto call = [&](nb::handle function, nb::handle arguments) {
      nb::object result = nb::steal(PyObject_Call(function.ptr(), arguments.ptr(), named.ptr()));
      if (!result.is_valid()) throw nb::python_error();
      return result;
    };
    if (gate.is_none() || call(gate, plain).is(Py_True)) {
      if (nb::object result = call(attempt, plain); !result.is_none()) {
        ++taken;
        return result;
      }
    }
    ++returned;
    return call(pytorchs, with_keys);
  }

  nb::object gate, attempt, pytorchs;
  std::int64_t taken = 0, returned = 0;
};

}  // namespace

void define_takeover(nb::module_& module) {
  nb::class_<Takeover>(module, "Takeover")
      .def(nb::init<nb::object, nb::object, nb::object>(), nb::arg().none(), nb::arg(), nb::arg())
      .def("__call__", &Takeover::operator())
      .def_ro("taken", &Takeover::taken)
      .def_ro("returned", &Takeover::returned);
}

}  // namespace sylvite::python
