#include "python/core/aten/takeover.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/string_view.h>

#include <array>
#include <exception>
#include <new>
#include <optional>
#include <string_view>
#include <utility>

#include "python/core/aten/aten.h"
#include "python/core/gil.h"

namespace sylvite::python {

namespace {

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

// Null unless the call is an addmm that is small, and has no alpha or beta.
nb::object small_addmm(const PytorchsProduct& product, nb::handle arguments, nb::handle named) {
  const Py_ssize_t names = named.is_valid() ? PyDict_Size(named.ptr()) : 0;
  const nb::handle out = names == 1 ? PyDict_GetItemString(named.ptr(), "out") : nullptr;
  if (PyTuple_Size(arguments.ptr()) != 3 || (names > 0 && !out.is_valid())) return {};
  const auto operand = [&](int i) { return handle_of(PyTuple_GetItem(arguments.ptr(), i)); };
  Operands operands{operand(0), operand(1), operand(2), out.is_valid() ? handle_of(out) : nullptr};
  if (!operands.addend || !operands.a || !operands.b || (out.is_valid() && !operands.out))
    return {};
  using enum PytorchsProduct::Verdict;
  const auto verdict = product.judge(operands);
  if (verdict == odd || verdict == large) return {};
  std::optional<WithoutGil> released;
  if (verdict != brief) released.emplace();
  if (!PytorchsProduct::multiply_and_add(operands)) return {};
  released.reset();
  return out.is_valid() ? nb::borrow(out) : object_of(operands.out);
}

nb::object with_first(nb::handle first, nb::handle rest) {
  const Py_ssize_t count = PyTuple_Size(rest.ptr());
  nb::object all = checked(PyTuple_New(count + 1));
  for (Py_ssize_t i = 0; i <= count; ++i) {
    const nb::handle item = i == 0 ? first : PyTuple_GetItem(rest.ptr(), i - 1);
    PyTuple_SetItem(all.ptr(), i, item.inc_ref().ptr());
  }
  return all;
}

bool has_any_type(nb::handle arguments, const nb::tuple& types) {
  for (const nb::handle type : types) {
    for (const nb::handle argument : nb::borrow<nb::tuple>(arguments)) {
      if (argument.type().is(type)) return true;
    }
  }
  return false;
}

// As a method, the call would take nanobind's general way, which costs microseconds in a step whose
// other work has emptied the caches.
PyObject* call_slot(PyObject* self, PyObject* arguments, PyObject* named) try {
  return (*nb::inst_ptr<Takeover>(self))(arguments, named).release().ptr();
} catch (nb::python_error& error) {
  error.restore();
  return nullptr;
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

}  // namespace

nb::object Takeover::operator()(nb::handle arguments, nb::handle named) {
  const nb::object plain = keys.is_none()
                               ? checked(PyTuple_GetSlice(arguments.ptr(), 1, PY_SSIZE_T_MAX))
                               : nb::borrow(arguments);
  if (product) {
    if (nb::object result = small_addmm(*product, plain, named); result.is_valid()) {
      ++returned;
      return result;
    }
  }
  const auto call = [&](nb::handle function, nb::handle given) {
    return checked(PyObject_Call(function.ptr(), given.ptr(), named.ptr()));
  };
  if (gate.is_none() || call(gate, plain).is(Py_True)) {
    if (nb::object result = call(attempt, plain); !result.is_none()) {
      ++taken;
      return result;
    }
  }
  ++returned;
  if (has_any_type(plain, traced_types)) return call(decomposition, plain);
  return call(pytorchs, keys.is_none() ? nb::borrow(arguments) : with_first(keys, plain));
}

void define_takeover(nb::module_& module) {
  static const std::array<PyType_Slot, 2> slots = {
      {{Py_tp_call, reinterpret_cast<void*>(call_slot)}, {}}};
  nb::class_<Takeover>(module, "Takeover", nb::type_slots(slots.data()))
      .def(
          "__init__",
          [](Takeover* self, nb::object gate, nb::object attempt, nb::object pytorchs,
             nb::object keys) {
            new (self)
                Takeover{std::move(gate), std::move(attempt), std::move(pytorchs), std::move(keys)};
          },
          nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none())
      .def("decompose_for",
           [](Takeover& self, nb::tuple types, nb::object decomposition) {
             self.traced_types = std::move(types);
             self.decomposition = std::move(decomposition);
           })
      .def("shorten_way_back",
           [](Takeover& self, std::string_view name, const Thresholds& thresholds) {
             if (PytorchsProduct::exists()) self.product.emplace(name, thresholds);
           })
      .def_prop_ro("needs_keys", [](const Takeover& self) { return self.keys.is_none(); })
      .def_prop_ro("taken", [](const Takeover& self) { return self.taken.load(); })
      .def_prop_ro("returned", [](const Takeover& self) { return self.returned.load(); });
}

}  // namespace sylvite::python
