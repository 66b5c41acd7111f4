// Embedding tables: lookups, their gradients, max_norm and packing.
#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <sylvite/sylvite.hpp>

#include <cstdint>
#include <iterator>
#include <optional>
#include <vector>

#include "python/core/array.h"
#include "python/core/gil.h"
#include "python/core/operators.h"
#include "python/core/runner.h"

namespace sylvite::python {

using namespace nb::literals;
using detail::check;

namespace {

// One table's arguments. The C structs point into it.
class BagLookup {
 public:
  BagLookup(const Array& weight, const Array& indices, const Array& offsets, BagMode mode,
            bool include_last_offset, std::optional<std::int64_t> padding_idx,
            const Array& per_sample_weights, const Output& offset2bag, const Output& bag_size,
            const Array& max_indices, std::int64_t total_rows, std::int64_t first_row,
            TableFormat table_format, bool scale_grad_by_freq)
      : weight_(weight),
        indices_(indices),
        offsets_(offsets),
        per_sample_weights_(per_sample_weights),
        offset2bag_(offset2bag),
        bag_size_(bag_size),
        max_indices_(max_indices),
        options_{.struct_size = sizeof options_,
                 .mode = static_cast<std::int32_t>(mode),
                 .include_last_offset = include_last_offset,
                 .has_padding_idx = padding_idx.has_value(),
                 .padding_idx = padding_idx.value_or(0),
                 .per_sample_weights = per_sample_weights_,
                 .offset2bag = offset2bag_,
                 .bag_size = bag_size_,
                 .max_indices = max_indices_,
                 .total_rows = total_rows,
                 .first_row = first_row,
                 .table_format = static_cast<std::int32_t>(table_format),
                 .scale_grad_by_freq = scale_grad_by_freq} {}
  BagLookup(const BagLookup&) = delete;
  BagLookup& operator=(const BagLookup&) = delete;

  [[nodiscard]] sylvite_bag_lookup plain() const {
    return {weight_, indices_, offsets_, &options_};
  }
  [[nodiscard]] sylvite_device device() const { return weight_.device(); }

 private:
  Array weight_, indices_, offsets_, per_sample_weights_, offset2bag_, bag_size_, max_indices_;
  sylvite_embedding_bag_options options_;
};

class BagGradients {
 public:
  BagGradients(const Output& weight, const Output& sparse_rows, const Output& sparse_values,
               const Output& sparse_count, const Output& per_sample_weights)
      : weight_(weight),
        sparse_rows_(sparse_rows),
        sparse_values_(sparse_values),
        sparse_count_(sparse_count),
        per_sample_weights_(per_sample_weights) {}

  [[nodiscard]] sylvite_embedding_bag_gradients plain() const {
    return {sizeof(sylvite_embedding_bag_gradients),
            weight_,
            sparse_rows_,
            sparse_values_,
            sparse_count_,
            per_sample_weights_};
  }

 private:
  Array weight_, sparse_rows_, sparse_values_, sparse_count_, per_sample_weights_;
};

void embedding_bag(const BagLookup& lookup, const Output& out, Runner* runner) {
  const sylvite_bag_lookup l = lookup.plain();
  run(runner, lookup.device(), [&](sylvite_context* context) {
    return sylvite_embedding_bag(context, l.weight, l.indices, l.offsets, out, l.options);
  });
}

nb::tuple embedding_bag_shape(const BagLookup& lookup) {
  const sylvite_bag_lookup l = lookup.plain();
  sylvite_embedding_bag_shapes shapes = {sizeof shapes};
  check(sylvite_embedding_bag_shape(l.weight, l.indices, l.offsets, &shapes, l.options));
  return to_python(shapes.out);
}

void embedding_bag_backward(const Array& grad_out, const BagLookup& lookup,
                            const BagGradients& gradients, Runner* runner) {
  const sylvite_bag_lookup l = lookup.plain();
  const sylvite_embedding_bag_gradients wanted = gradients.plain();
  run(runner, grad_out.device(), [&](sylvite_context* context) {
    return sylvite_embedding_bag_backward(context, grad_out, l.weight, l.indices, l.offsets,
                                          &wanted, l.options);
  });
}

nb::dict by_name(const sylvite_embedding_bag_gradient_shapes& shapes) {
  nb::dict named;
  named["weight"] = to_python(shapes.weight);
  named["sparse_rows"] = to_python(shapes.sparse_rows);
  named["sparse_values"] = to_python(shapes.sparse_values);
  named["sparse_count"] = to_python(shapes.sparse_count);
  named["per_sample_weights"] = to_python(shapes.per_sample_weights);
  return named;
}

nb::dict embedding_bag_backward_shape(const Array& grad_out, const BagLookup& lookup) {
  const sylvite_bag_lookup l = lookup.plain();
  sylvite_embedding_bag_gradient_shapes shapes = {sizeof shapes};
  check(sylvite_embedding_bag_backward_shape(grad_out, l.weight, l.indices, l.offsets, &shapes,
                                             l.options));
  return by_name(shapes);
}

// A tuple, since another thread could change a list during the call.
std::vector<sylvite_bag_lookup> plain(const nb::tuple& lookups) {
  std::vector<sylvite_bag_lookup> all;
  for (const nb::handle lookup : lookups) all.push_back(nb::cast<const BagLookup&>(lookup).plain());
  return all;
}

void embedding_bag_tables(const nb::tuple& lookups, const Output& out, Runner* runner) {
  const auto all = plain(lookups);
  run(runner, out.device(), [&](sylvite_context* context) {
    return sylvite_embedding_bag_tables(context, all.data(), std::ssize(all), out, nullptr);
  });
}

nb::tuple embedding_bag_tables_shape(const nb::tuple& lookups) {
  const auto all = plain(lookups);
  sylvite_shape out;
  check(sylvite_embedding_bag_tables_shape(all.data(), std::ssize(all), &out, nullptr));
  return to_python(out);
}

template <class T>
std::vector<T*> addresses_of(std::vector<T>& structs) {
  std::vector<T*> addresses(structs.size());
  for (std::size_t i = 0; i < structs.size(); ++i) addresses[i] = &structs[i];
  return addresses;
}

void embedding_bag_tables_backward(const Array& grad_out, const nb::tuple& lookups,
                                   const nb::tuple& gradients, Runner* runner) {
  const auto all = plain(lookups);
  std::vector<sylvite_embedding_bag_gradients> wanted(all.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    wanted[i] = nb::cast<const BagGradients&>(gradients[i]).plain();
  }
  run(runner, grad_out.device(), [&](sylvite_context* context) {
    return sylvite_embedding_bag_tables_backward(context, grad_out, all.data(), std::ssize(all),
                                                 addresses_of(wanted).data(), nullptr);
  });
}

nb::list embedding_bag_tables_backward_shape(const Array& grad_out, const nb::tuple& lookups) {
  const auto all = plain(lookups);
  std::vector<sylvite_embedding_bag_gradient_shapes> shapes(
      all.size(), {sizeof(sylvite_embedding_bag_gradient_shapes)});
  check(sylvite_embedding_bag_tables_backward_shape(grad_out, all.data(), std::ssize(all),
                                                    addresses_of(shapes).data(), nullptr));
  nb::list listed;
  for (const auto& each : shapes) listed.append(by_name(each));
  return listed;
}

void embedding_renorm(const Output& weight, const Array& indices, double max_norm, double norm_type,
                      std::int64_t total_rows, std::int64_t first_row, Runner* runner) {
  const sylvite_embedding_renorm_options options = {sizeof options, total_rows, first_row};
  run(runner, weight.device(), [&](sylvite_context* context) {
    return sylvite_embedding_renorm(context, weight, indices, max_norm, norm_type, &options);
  });
}

nb::tuple embedding_renorm_shape(const Array& weight, const Array& indices, double max_norm,
                                 double norm_type, std::int64_t total_rows,
                                 std::int64_t first_row) {
  const sylvite_embedding_renorm_options options = {sizeof options, total_rows, first_row};
  sylvite_shape out;
  check(sylvite_embedding_renorm_shape(weight, indices, max_norm, norm_type, &out, &options));
  return to_python(out);
}

void use_huge_pages(const Array& table) {
  const WithoutGil while_copying;
  check(sylvite_use_huge_pages(table));
}

template <auto Convert>
void convert_table(const Array& from, TableFormat format, const Output& to, Runner* runner) {
  run(runner, from.device(), [&](sylvite_context* context) {
    return Convert(context, from, static_cast<std::int32_t>(format), to, nullptr);
  });
}

template <auto Infer>
nb::tuple converted_shape(const Array& from, TableFormat format) {
  sylvite_shape to;
  check(Infer(from, static_cast<std::int32_t>(format), &to, nullptr));
  return to_python(to);
}

void define_arguments(nb::module_& module) {
  nb::enum_<BagMode>(module, "BagMode")
      .value("sum", BagMode::sum)
      .value("mean", BagMode::mean)
      .value("max", BagMode::max);
  nb::enum_<TableFormat>(module, "TableFormat")
      .value("floats", TableFormat::floats)
      .value("rowwise_8bit", TableFormat::rowwise_8bit)
      .value("rowwise_4bit", TableFormat::rowwise_4bit);
  nb::class_<BagLookup>(module, "BagLookup")
      .def(nb::init<const Array&, const Array&, const Array&, BagMode, bool,
                    std::optional<std::int64_t>, const Array&, const Output&, const Output&,
                    const Array&, std::int64_t, std::int64_t, TableFormat, bool>(),
           "weight"_a, "indices"_a, "offsets"_a.none(), "mode"_a = BagMode::sum,
           "include_last_offset"_a = false, "padding_idx"_a = nb::none(),
           "per_sample_weights"_a = nb::none(), "offset2bag"_a = nb::none(),
           "bag_size"_a = nb::none(), "max_indices"_a = nb::none(), "total_rows"_a = 0,
           "first_row"_a = 0, "table_format"_a = TableFormat::floats,
           "scale_grad_by_freq"_a = false);
  nb::class_<BagGradients>(module, "BagGradients")
      .def(nb::init<const Output&, const Output&, const Output&, const Output&, const Output&>(),
           nb::kw_only(), "weight"_a = nb::none(), "sparse_rows"_a = nb::none(),
           "sparse_values"_a = nb::none(), "sparse_count"_a = nb::none(),
           "per_sample_weights"_a = nb::none());
}

}  // namespace

void define_bags(nb::module_& module) {
  define_arguments(module);
  const auto context = "context"_a = nb::none();
  module.def("embedding_bag", embedding_bag, "lookup"_a, "out"_a, context);
  module.def("embedding_bag_shape", embedding_bag_shape);
  module.def("embedding_bag_backward", embedding_bag_backward, "grad_out"_a, "lookup"_a,
             "gradients"_a, context);
  module.def("embedding_bag_backward_shape", embedding_bag_backward_shape);
  module.def("embedding_bag_tables", embedding_bag_tables, "lookups"_a, "out"_a, context);
  module.def("embedding_bag_tables_shape", embedding_bag_tables_shape);
  module.def("embedding_bag_tables_backward", embedding_bag_tables_backward, "grad_out"_a,
             "lookups"_a, "gradients"_a, context);
  module.def("embedding_bag_tables_backward_shape", embedding_bag_tables_backward_shape);
  module.def("embedding_renorm", embedding_renorm, "weight"_a, "indices"_a, "max_norm"_a,
             "norm_type"_a, "total_rows"_a = 0, "first_row"_a = 0, context);
  module.def("embedding_renorm_shape", embedding_renorm_shape);
  module.def("use_huge_pages", use_huge_pages);
  module.def("pack_table", convert_table<sylvite_pack_table>, "weight"_a, "format"_a, "packed"_a,
             context);
  module.def("pack_table_shape", converted_shape<sylvite_pack_table_shape>);
  module.def("unpack_table", convert_table<sylvite_unpack_table>, "packed"_a, "format"_a,
             "weight"_a, context);
  module.def("unpack_table_shape", converted_shape<sylvite_unpack_table_shape>);
}

}  // namespace sylvite::python
