#include "python/core/eager.h"

#include <sylvite/sylvite.h>

#include <sylvite/sylvite.hpp>

#include <cstdint>
#include <iterator>
#include <span>
#include <vector>

#include "python/core/torch_calls.h"

namespace sylvite::python {

namespace {

// The arguments of torch.nn.functional.embedding_bag, in its order. The C structs point into it.
class Lookup {
 public:
  bool read(const TorchTensors& tensors, nb::handle arguments) {
    const auto argument = [&](int i) { return nb::handle(PyTuple_GetItem(arguments.ptr(), i)); };
    const auto tensor = [&](int i, sylvite_tensor& to) {
      return tensors.describe(argument(i), to) && same_device(to, weight);
    };
    const auto is_mode = [&](const char* name) {
      return PyUnicode_CompareWithASCIIString(argument(6).ptr(), name) == 0;
    };
    const auto optional = [&](int i, auto& to) {
      return argument(i).is_none() || nb::try_cast(argument(i), to);
    };
    table = argument(1);
    if (!tensor(1, weight) || !tensor(0, indices_) || !nb::isinstance<nb::str>(argument(6)))
      return false;
    plain = {&weight, &indices_, argument(2).is_none() ? nullptr : &offsets_, &options_};
    options_ = {.struct_size = sizeof options_,
                .mode = is_mode("sum")    ? SYLVITE_BAG_SUM
                        : is_mode("mean") ? SYLVITE_BAG_MEAN
                        : is_mode("max")  ? SYLVITE_BAG_MAX
                                          : -1,
                .include_last_offset = argument(9).is(Py_True),
                .has_padding_idx = !argument(10).is_none(),
                .per_sample_weights = argument(8).is_none() ? nullptr : &sample_weights_,
                .scale_grad_by_freq = argument(5).is(Py_True)};
    has_max_norm = !argument(3).is_none();
    return (plain.offsets == nullptr || tensor(2, offsets_)) &&
           (options_.per_sample_weights == nullptr || tensor(8, sample_weights_)) &&
           PyBool_Check(argument(5).ptr()) && PyBool_Check(argument(9).ptr()) &&
           optional(10, options_.padding_idx) &&
           (!has_max_norm || (optional(3, max_norm_) && nb::try_cast(argument(4), norm_type_) &&
                              max_norm_ >= 0 && norm_type_ > 0 && tensors.may_change(table)));
  }

  sylvite_status renorm(sylvite_context* context) const {
    if (!has_max_norm) return SYLVITE_OK;
    return sylvite_embedding_renorm(context, &weight, &indices_, max_norm_, norm_type_, nullptr);
  }

  nb::handle table;
  sylvite_tensor weight;
  sylvite_bag_lookup plain;
  bool has_max_norm;

 private:
  sylvite_tensor indices_, offsets_, sample_weights_;
  sylvite_embedding_bag_options options_;
  double max_norm_, norm_type_;
};

// Each operator returns None for a call that it leaves to the long way: one that PyTorch has to
// see, that Sylvite has no kernel for, or whose shapes or types are wrong.
class Eager : public TorchCalls {
 public:
  using TorchCalls::TorchCalls;

  // Whether only autograd has to see an operator's call with these arguments.
  [[nodiscard]] bool is_unwatched(const nb::tuple& arguments) const {
    return !tensors_.calls_are_watched() && !tensors_.autocast_is_on() &&
           tensors_.are_ordinary(arguments);
  }

  [[nodiscard]] bool are_ordinary(nb::handle arguments) const {
    return tensors_.are_ordinary(arguments);
  }
  [[nodiscard]] bool is_freed(nb::handle object) const { return tensors_.is_freed(object); }

  nb::object logcumsumexp(nb::handle input, nb::handle dim, nb::handle reverse,
                          nb::handle exclusive, nb::handle out) const {
    sylvite_tensor x;
    if (tensors_.calls_are_watched() || !tensors_.describe(input, x) ||
        !PyBool_Check(reverse.ptr()) || !PyBool_Check(exclusive.ptr())) {
      return nb::none();
    }
    return scan(input, x, dim,
                {sizeof(sylvite_logcumsumexp_options), reverse.is(Py_True), exclusive.is(Py_True)},
                out);
  }

  nb::object matmul(nb::handle input, nb::handle other, nb::handle out) const {
    sylvite_tensor a, b;
    sylvite_shape shape;
    if (tensors_.calls_are_watched() || tensors_.autocast_is_on() || !tensors_.describe(input, a) ||
        !tensors_.describe(other, b) || !same_device(a, b) ||
        sylvite_matmul_shape(&a, &b, &shape, nullptr) != SYLVITE_OK) {
      return nb::none();
    }
    return multiply(shape, input, a, b, out);
  }

  nb::object embedding_bag(const nb::tuple& arguments) const {
    Lookup lookup;
    const sylvite_bag_lookup& l = lookup.plain;
    sylvite_embedding_bag_shapes shapes;
    shapes.struct_size = sizeof shapes;
    if (tensors_.calls_are_watched() || !lookup.read(tensors_, arguments) ||
        sylvite_embedding_bag_shape(l.weight, l.indices, l.offsets, &shapes, l.options) !=
            SYLVITE_OK) {
      return nb::none();
    }
    return pool({&lookup, 1}, shapes.out, [&](sylvite_context* context, const sylvite_tensor* out) {
      return sylvite_embedding_bag(context, l.weight, l.indices, l.offsets, out, l.options);
    });
  }

  nb::object embedding_bag_tables(const nb::list& arguments) const {
    if (tensors_.calls_are_watched()) return nb::none();
    std::vector<Lookup> lookups(arguments.size());
    std::vector<sylvite_bag_lookup> plain(lookups.size());
    for (std::size_t i = 0; i < lookups.size(); ++i) {
      if (!lookups[i].read(tensors_, arguments[i]) ||
          !same_device(lookups[i].weight, lookups[0].weight))
        return nb::none();
      plain[i] = lookups[i].plain;
    }
    sylvite_shape shape;
    if (sylvite_embedding_bag_tables_shape(plain.data(), std::ssize(plain), &shape, nullptr) !=
        SYLVITE_OK)
      return nb::none();
    return pool(lookups, shape, [&](sylvite_context* context, const sylvite_tensor* out) {
      return sylvite_embedding_bag_tables(context, plain.data(), std::ssize(plain), out, nullptr);
    });
  }

 private:
  template <class Call>
  nb::object pool(std::span<const Lookup> lookups, const sylvite_shape& shape,
                  const Call& call) const {
    for (const Lookup& lookup : lookups) {
      if (lookup.has_max_norm) tensors_.mark_changed(lookup.table);
    }
    const auto renorm_and_pool = [&](sylvite_context* context, const sylvite_tensor* out) {
      for (const Lookup& lookup : lookups) {
        if (const sylvite_status status = lookup.renorm(context); status != SYLVITE_OK)
          return status;
      }
      return call(context, out);
    };
    return compute(shape, lookups[0].table, lookups[0].weight, nb::none(), false, renorm_and_pool);
  }
};

}  // namespace

void define_eager(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<Eager>(module, "Eager")
      .def(nb::init<TorchRunner&, nb::handle, nb::object>(), nb::keep_alive<1, 2>())
      .def("is_unwatched", &Eager::is_unwatched)
      .def("are_ordinary", &Eager::are_ordinary, any)
      .def("is_freed", &Eager::is_freed, any)
      .def("logcumsumexp", &Eager::logcumsumexp, any, any, any, any, any)
      .def("matmul", &Eager::matmul, any, any, any)
      .def("embedding_bag", &Eager::embedding_bag)
      .def("embedding_bag_tables", &Eager::embedding_bag_tables);
}

}  // namespace sylvite::python
