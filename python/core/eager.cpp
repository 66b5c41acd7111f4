#include "python/core/eager.h"

#include <sylvite/sylvite.h>

#include <sylvite/sylvite.hpp>

#include <algorithm>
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
  // False unless the table needs a gradient just if it `learns`, and nothing else needs one.
  bool read(const TorchTensors& tensors, nb::handle arguments, bool learns) {
    arguments_ = arguments;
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
    if (!tensors.is_ordinary(table, weight) || tensors.needs_gradient(table) != learns ||
        !tensor(0, indices_) || !nb::isinstance<nb::str>(argument(6))) {
      return false;
    }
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

  // Makes room for the winning rows, which the gradient of max needs.
  void keep_winners(const TorchTensors& tensors, std::int64_t bags) {
    if (options_.mode != SYLVITE_BAG_MAX) return;
    const sylvite_shape shape = {.ndim = 2, .sizes = {bags, weight.shape[1]}};
    winners_ = tensors.empty_integers(shape, table, weight, of_winners_);
    options_.max_indices = &of_winners_;
  }

  // These two are as EagerTraining::table_gradients takes them.
  void append_entries(nb::list& entries) const {
    for (const nb::handle each : {argument(0), argument(2), argument(8), nb::handle(winners_)}) {
      entries.append(each);
    }
  }
  [[nodiscard]] nb::tuple sizes_and_settings() const {
    const nb::tuple settings = nb::make_tuple(
        options_.mode, options_.include_last_offset, options_.has_padding_idx, options_.padding_idx,
        options_.scale_grad_by_freq, static_cast<int>(sparse().is(Py_True)));
    return nb::make_tuple(weight.shape[0], weight.shape[1], settings);
  }

  [[nodiscard]] nb::handle sparse() const { return argument(7); }

  nb::handle table;
  sylvite_tensor weight;
  sylvite_bag_lookup plain;
  bool has_max_norm;

 private:
  [[nodiscard]] nb::handle argument(int i) const { return PyTuple_GetItem(arguments_.ptr(), i); }

  nb::handle arguments_;
  nb::object winners_ = nb::none();
  sylvite_tensor indices_, offsets_, sample_weights_, of_winners_;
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
    if (tensors_.calls_are_watched() || !lookup.read(tensors_, arguments, false)) return nb::none();
    return pool_one(lookup, false);
  }

  nb::object embedding_bag_tables(const nb::list& arguments) const {
    std::vector<Lookup> lookups(arguments.size());
    return read(arguments, lookups, false) ? pool_many(lookups, false) : nb::none();
  }

  // For tables of one type on the CPU, which all need a gradient. It gives the arguments of their
  // autograd node: (the result, the tensors to save, each table's sizes and settings, the tables
  // whose gradients are sparse), and then the tables.
  nb::object learned_bags(const nb::list& arguments) const {
    std::vector<Lookup> lookups(arguments.size());
    const auto is_plain = [&](const Lookup& each) {
      // A table that was computed may have a node that refuses a sparse gradient.
      const bool is_sure =
          each.sparse().is(Py_False) ||
          (each.sparse().is(Py_True) && nb::cast<bool>(each.table.attr("is_leaf")));
      return each.weight.device.type == SYLVITE_DEVICE_CPU && is_sure &&
             same_type(each.weight.dtype, lookups[0].weight.dtype);
    };
    if (!read(arguments, lookups, true) || !std::ranges::all_of(lookups, is_plain) ||
        tensors_.is_inference_mode()) {
      return nb::none();
    }
    const nb::object pooled =
        lookups.size() == 1 ? pool_one(lookups[0], true) : pool_many(lookups, true);
    if (pooled.is_none()) return nb::none();
    nb::list entries, tables, sparse, for_node;
    for_node.append(nb::make_tuple(pooled, entries, tables, sparse));
    for (const Lookup& lookup : lookups) {
      lookup.append_entries(entries);
      tables.append(lookup.sizes_and_settings());
      if (lookup.sparse().is(Py_True)) sparse.append(lookup.table);
      for_node.append(lookup.table);
    }
    return for_node;
  }

 private:
  bool read(const nb::list& arguments, std::span<Lookup> lookups, bool learn) const {
    if (tensors_.calls_are_watched()) return false;
    for (std::size_t i = 0; i < lookups.size(); ++i) {
      if (!lookups[i].read(tensors_, arguments[i], learn) ||
          !same_device(lookups[i].weight, lookups[0].weight)) {
        return false;
      }
    }
    return true;
  }

  nb::object pool_one(Lookup& lookup, bool learns) const {
    const sylvite_bag_lookup& l = lookup.plain;
    sylvite_embedding_bag_shapes shapes;
    shapes.struct_size = sizeof shapes;
    if (sylvite_embedding_bag_shape(l.weight, l.indices, l.offsets, &shapes, l.options) !=
        SYLVITE_OK) {
      return nb::none();
    }
    if (learns) lookup.keep_winners(tensors_, shapes.out.sizes[0]);
    return pool({&lookup, 1}, shapes.out, [&](sylvite_context* context, const sylvite_tensor* out) {
      return sylvite_embedding_bag(context, l.weight, l.indices, l.offsets, out, l.options);
    });
  }

  nb::object pool_many(std::span<Lookup> lookups, bool learn) const {
    std::vector<sylvite_bag_lookup> plain(lookups.size());
    std::ranges::transform(lookups, plain.begin(), &Lookup::plain);
    sylvite_shape shape;
    if (sylvite_embedding_bag_tables_shape(plain.data(), std::ssize(plain), &shape, nullptr) !=
        SYLVITE_OK) {
      return nb::none();
    }
    if (learn) {
      for (Lookup& lookup : lookups) lookup.keep_winners(tensors_, shape.sizes[0]);
    }
    return pool(lookups, shape, [&](sylvite_context* context, const sylvite_tensor* out) {
      return sylvite_embedding_bag_tables(context, plain.data(), std::ssize(plain), out, nullptr);
    });
  }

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
      .def("embedding_bag_tables", &Eager::embedding_bag_tables)
      .def("learned_bags", &Eager::learned_bags);
}

}  // namespace sylvite::python
