// The short ways for a training step's gradients and updates, whose many small calls would
// otherwise spend longer in Python than in the library. Each returns None for a call that it cannot
// take.
#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <iterator>
#include <span>
#include <vector>

#include "python/core/eager.h"
#include "python/core/torch_calls.h"

namespace sylvite::python {

namespace {

// A tensor that may be None.
class Optional {
 public:
  bool read(const TorchTensors& tensors, nb::handle object) {
    is_given_ = !object.is_none();
    return !is_given_ || tensors.is_ordinary(object, tensor_);
  }
  operator const sylvite_tensor*() const { return is_given_ ? &tensor_ : nullptr; }

 private:
  bool is_given_ = false;
  sylvite_tensor tensor_;
};

// One table's part of a backward call. The C structs point into it.
class TableGradient {
 public:
  // Its four `entries`, from `first` on, are the indices, offsets, per_sample_weights and winners.
  // `table` is (rows, width, settings).
  bool read(const TorchTensors& tensors, const nb::tuple& entries, std::size_t first,
            nb::handle table, sylvite_dtype type) {
    sizes_ = {nb::cast<std::int64_t>(table[0]), nb::cast<std::int64_t>(table[1])};
    weight_ = {.ndim = 2, .dtype = type, .shape = sizes_.data()};
    for (Optional* each : {&indices_, &offsets_, &sample_weights_, &winners_}) {
      if (!each->read(tensors, entries[first++])) return false;
    }
    const auto [mode, include_last_offset, has_padding_idx, padding_idx, scale_grad_by_freq,
                sparse] = nb::cast<std::array<std::int64_t, 6>>(table[2]);
    is_sparse_ = sparse != 0;
    options_ = {.struct_size = sizeof options_,
                .mode = static_cast<std::int32_t>(mode),
                .include_last_offset = include_last_offset != 0,
                .has_padding_idx = has_padding_idx,
                .padding_idx = padding_idx,
                .per_sample_weights = sample_weights_,
                .max_indices = winners_,
                .scale_grad_by_freq = scale_grad_by_freq != 0};
    shapes.struct_size = sizeof shapes;
    return true;
  }

  [[nodiscard]] sylvite_bag_lookup lookup() const {
    return {&weight_, indices_, offsets_, &options_};
  }

  // Given the shapes. False if there is no memory.
  bool allocate(const TorchTensors& tensors, nb::handle like, const sylvite_tensor& described) {
    values_ = tensors.empty(is_sparse_ ? shapes.sparse_values : shapes.weight, like, described,
                            of_values_);
    wanted = {.struct_size = sizeof wanted, .weight = &of_values_};
    if (is_sparse_) {
      rows_ = tensors.empty_integers(shapes.sparse_rows, like, described, of_rows_);
      wanted = {sizeof wanted, nullptr, &of_rows_, &of_values_, &of_count_};
    }
    return !values_.is_none();
  }

  // A dense gradient, or the rows and values of a sparse one.
  [[nodiscard]] nb::object result() const {
    if (!is_sparse_) return values_;
    if (count_ == shapes.sparse_rows.sizes[0]) return nb::make_tuple(rows_, values_);
    return nb::make_tuple(rows_[nb::slice(count_)], values_[nb::slice(count_)]);
  }

  sylvite_embedding_bag_gradient_shapes shapes;
  sylvite_embedding_bag_gradients wanted;

 private:
  std::array<std::int64_t, 2> sizes_;
  Optional indices_, offsets_, sample_weights_, winners_;
  sylvite_embedding_bag_options options_;
  bool is_sparse_;
  nb::object rows_, values_;
  std::int64_t count_ = 0;
  sylvite_tensor weight_, of_rows_, of_values_;
  sylvite_tensor of_count_{.data = &count_, .dtype = dtype_of<std::int64_t>};
};

class EagerTraining : public TorchCalls {
 public:
  using TorchCalls::TorchCalls;

  nb::object logcumsumexp_backward(nb::handle grad_out, nb::handle input, std::int64_t dim,
                                   bool reverse, bool exclusive) const {
    sylvite_tensor g, x;
    sylvite_shape shape;
    if (tensors_.calls_are_watched() || !tensors_.is_ordinary(grad_out, g) ||
        !tensors_.is_ordinary(input, x) ||
        sylvite_logcumsumexp_backward_shape(&g, &x, dim, &shape, nullptr) != SYLVITE_OK) {
      return nb::none();
    }
    const sylvite_logcumsumexp_options options = {sizeof options, reverse, exclusive};
    return compute(shape, input, x, nb::none(), is_tiny(x),
                   [&](sylvite_context* context, const sylvite_tensor* result) {
                     return sylvite_logcumsumexp_backward(context, &g, &x, dim, result, &options);
                   });
  }

  // For tables on the CPU that have grad_out's type, and each want their own gradient alone.
  nb::object table_gradients(nb::handle grad_out, const nb::tuple& entries,
                             const nb::list& arguments) const {
    sylvite_tensor g;
    if (tensors_.calls_are_watched() || !tensors_.is_ordinary(grad_out, g) ||
        g.device.type != SYLVITE_DEVICE_CPU) {
      return nb::none();
    }
    std::vector<TableGradient> tables(arguments.size());
    std::vector<sylvite_bag_lookup> lookups;
    std::vector<sylvite_embedding_bag_gradient_shapes*> shapes;
    std::vector<const sylvite_embedding_bag_gradients*> wanted;
    for (TableGradient& table : tables) {
      const std::size_t i = lookups.size();
      if (!table.read(tensors_, entries, 4 * i, arguments[i], g.dtype)) return nb::none();
      lookups.push_back(table.lookup());
      shapes.push_back(&table.shapes);
      wanted.push_back(&table.wanted);
    }
    if (sylvite_embedding_bag_tables_backward_shape(&g, lookups.data(), std::ssize(lookups),
                                                    shapes.data(), nullptr) != SYLVITE_OK) {
      return nb::none();
    }
    for (TableGradient& table : tables) {
      if (!table.allocate(tensors_, grad_out, g)) return nb::none();
    }
    runner_.run(g.device, [&](sylvite_context* context) {
      const sylvite_bag_lookup& l = lookups[0];
      if (tables.size() == 1) {  // Its errors then speak of no lookups.
        return sylvite_embedding_bag_backward(context, &g, l.weight, l.indices, l.offsets,
                                              wanted[0], l.options);
      }
      return sylvite_embedding_bag_tables_backward(context, &g, lookups.data(), std::ssize(lookups),
                                                   wanted.data(), nullptr);
    });
    nb::list results;
    for (const TableGradient& table : tables) results.append(table.result());
    return results;
  }

  // Whether each of a vector of int64 on the CPU is greater than the one before.
  nb::object is_rising(nb::handle vector) const {
    sylvite_tensor t;
    if (!tensors_.is_ordinary(vector, t) || t.device.type != SYLVITE_DEVICE_CPU || t.ndim != 1 ||
        !same_type(t.dtype, dtype_of<std::int64_t>) || t.strides == nullptr || t.strides[0] != 1) {
      return nb::none();
    }
    const auto* const first = static_cast<const char*>(t.data) + t.byte_offset;
    const std::span values(reinterpret_cast<const std::int64_t*>(first), t.shape[0]);
    return nb::bool_(std::ranges::adjacent_find(values, std::greater_equal()) == values.end());
  }

  // `arrays` are the weight, squares and momentum.
  nb::object update_rows(const std::array<nb::handle, 3>& arrays, nb::handle indices,
                         nb::handle values, double rate, std::int32_t rule, double eps,
                         const std::array<double, 2>& betas, double weight_decay, bool decoupled,
                         bool maximize, std::int64_t steps_taken, std::int64_t seed) const {
    std::array<Optional, 3> changed;
    Optional rows;
    sylvite_tensor gradient;
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      if (!changed.at(i).read(tensors_, arrays.at(i))) return nb::none();
    }
    if (!rows.read(tensors_, indices) || !tensors_.is_ordinary(values, gradient) ||
        !tensors_.may_change(arrays[0])) {
      return nb::none();
    }
    tensors_.mark_changed(arrays[0]);
    const sylvite_update_rows_options options = {sizeof options,
                                                 rule,
                                                 maximize,
                                                 changed[1],
                                                 changed[2],
                                                 weight_decay,
                                                 decoupled,
                                                 1,
                                                 eps,
                                                 1,
                                                 betas[0],
                                                 betas[1],
                                                 steps_taken,
                                                 static_cast<std::uint64_t>(seed)};
    runner_.run(gradient.device, [&](sylvite_context* context) {
      return sylvite_update_rows(context, changed[0], rows, &gradient, rate, &options);
    });
    return nb::bool_(true);
  }
};

}  // namespace

void define_eager_training(nb::module_& module) {
  const nb::arg one;
  nb::class_<EagerTraining>(module, "EagerTraining")
      .def(nb::init<TorchRunner&, nb::handle, nb::object>(), nb::keep_alive<1, 2>())
      .def("logcumsumexp_backward", &EagerTraining::logcumsumexp_backward)
      .def("table_gradients", &EagerTraining::table_gradients)
      .def("is_rising", &EagerTraining::is_rising)
      .def("update_rows", &EagerTraining::update_rows, one, nb::arg().none(), one, one, one, one,
           one, one, one, one, one, one);
}

}  // namespace sylvite::python
