// sylvite._core: the C API, one function for one, over any array that speaks DLPack.
#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <sylvite/sylvite.hpp>

#include <cstdint>
#include <exception>
#include <iterator>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace nb = nanobind;
using namespace nb::literals;

namespace {

using Input = nb::ndarray<nb::ro>;
using Output = nb::ndarray<>;
using sylvite::BagMode;
using sylvite::TableFormat;
using sylvite::detail::check;

enum class Isa : std::int32_t {
  best = SYLVITE_ISA_BEST,
  baseline = SYLVITE_ISA_BASELINE,
  avx2 = SYLVITE_ISA_AVX2,
  avx512 = SYLVITE_ISA_AVX512,
  avx512_dot = SYLVITE_ISA_AVX512_DOT
};

// An array, or None, as an argument of the C API. Keeps the array alive.
class Tensor {
 public:
  template <class... Traits>
  explicit Tensor(const nb::ndarray<Traits...>& array) : array_(array) {
    if (!array.is_valid()) return;
    tensor_ = {.data = array.data_handle(),
               .device = {array.device_type(), array.device_id()},
               .ndim = static_cast<std::int32_t>(array.ndim()),
               .dtype = {array.dtype().code, array.dtype().bits, array.dtype().lanes},
               .shape = array.shape_ptr(),
               .strides = array.stride_ptr(),
               .byte_offset = array.byte_offset()};
  }
  operator const sylvite_tensor*() const { return tensor_ ? &*tensor_ : nullptr; }

 private:
  Input array_;
  std::optional<sylvite_tensor> tensor_;
};

// A context serves one call at a time, so Python threads that share one take turns.
class Context {
 public:
  Context(std::int32_t threads, Isa isa)
      : context_({.threads = threads, .isa = static_cast<std::int32_t>(isa)}) {}

  template <class Call>
  auto in_turn(const Call& call) {
    const std::scoped_lock turn(mutex_);
    return call(context_);
  }

  std::string last_kernel() {
    const nb::gil_scoped_release released;
    return in_turn([](const sylvite::Context& context) { return context.last_kernel(); });
  }

 private:
  sylvite::Context context_;
  std::mutex mutex_;
};

template <class Call>
void run(Context* context, const Call& call) {
  const nb::gil_scoped_release released;
  check(context ? context->in_turn(call) : call(nullptr));
}

// One table's arguments. The C structs point into it.
class BagLookup {
 public:
  BagLookup(const Input& weight, const Input& indices, const Input& offsets, BagMode mode,
            bool include_last_offset, std::optional<std::int64_t> padding_idx,
            const Input& per_sample_weights, const Output& offset2bag, const Output& bag_size,
            const Output& max_indices, std::int64_t total_rows, std::int64_t first_row,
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

 private:
  Tensor weight_, indices_, offsets_, per_sample_weights_, offset2bag_, bag_size_, max_indices_;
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
  Tensor weight_, sparse_rows_, sparse_values_, sparse_count_, per_sample_weights_;
};

// What takes a bag's options as keywords, so that they are listed once.
template <class... Options>
struct BagCalls {
  using Constructor = nb::init<const Input&, const Input&, const Input&, Options...>;

  static void forward(const Input& weight, const Input& indices, const Input& offsets,
                      const Output& out, Options... options, Context* context) {
    const BagLookup lookup(weight, indices, offsets, options...);
    const sylvite_bag_lookup plain = lookup.plain();
    run(context, [&](sylvite_context* handle) {
      return sylvite_embedding_bag(handle, plain.weight, plain.indices, plain.offsets, Tensor(out),
                                   plain.options);
    });
  }

  static void backward(const Input& grad_out, const Input& weight, const Input& indices,
                       const Input& offsets, const BagGradients& gradients, Options... options,
                       Context* context) {
    const BagLookup lookup(weight, indices, offsets, options...);
    const sylvite_bag_lookup plain = lookup.plain();
    const sylvite_embedding_bag_gradients wanted = gradients.plain();
    run(context, [&](sylvite_context* handle) {
      return sylvite_embedding_bag_backward(handle, Tensor(grad_out), plain.weight, plain.indices,
                                            plain.offsets, &wanted, plain.options);
    });
  }
};

void define_bag_calls(nb::module_& module) {
  using Calls =
      BagCalls<BagMode, bool, std::optional<std::int64_t>, const Input&, const Output&,
               const Output&, const Output&, std::int64_t, std::int64_t, TableFormat, bool>;
  const auto define = [&](const auto&... options) {
    module.def("embedding_bag", Calls::forward, "weight"_a, "indices"_a, "offsets"_a.none(),
               "out"_a, nb::kw_only(), options..., "context"_a = nb::none());
    module.def("embedding_bag_backward", Calls::backward, "grad_out"_a, "weight"_a, "indices"_a,
               "offsets"_a.none(), "gradients"_a, nb::kw_only(), options...,
               "context"_a = nb::none());
    nb::class_<BagLookup>(module, "BagLookup")
        .def(Calls::Constructor(), "weight"_a, "indices"_a, "offsets"_a.none(), nb::kw_only(),
             options...);
  };
  define("mode"_a = BagMode::sum, "include_last_offset"_a = false, "padding_idx"_a = nb::none(),
         "per_sample_weights"_a = nb::none(), "offset2bag"_a = nb::none(),
         "bag_size"_a = nb::none(), "max_indices"_a = nb::none(), "total_rows"_a = 0,
         "first_row"_a = 0, "table_format"_a = TableFormat::floats, "scale_grad_by_freq"_a = false);
}

void embedding_bag_tables(const nb::iterable& lookups, const Output& out, Context* context) {
  const nb::tuple held(lookups);  // Another thread may change a list during the call.
  std::vector<sylvite_bag_lookup> plain;
  for (const nb::handle lookup : held) {
    if (!nb::isinstance<BagLookup>(lookup)) {
      throw nb::type_error("embedding_bag_tables: each of lookups must be a BagLookup");
    }
    plain.push_back(nb::cast<const BagLookup&>(lookup).plain());
  }
  run(context, [&](sylvite_context* handle) {
    return sylvite_embedding_bag_tables(handle, plain.data(), std::ssize(plain), Tensor(out),
                                        nullptr);
  });
}

void embedding_renorm(const Output& weight, const Input& indices, double max_norm, double norm_type,
                      std::int64_t total_rows, std::int64_t first_row, Context* context) {
  const sylvite_embedding_renorm_options options = {sizeof options, total_rows, first_row};
  run(context, [&](sylvite_context* handle) {
    return sylvite_embedding_renorm(handle, Tensor(weight), Tensor(indices), max_norm, norm_type,
                                    &options);
  });
}

template <auto Convert>
void convert_table(const Input& from, TableFormat format, const Output& to, Context* context) {
  run(context, [&](sylvite_context* handle) {
    return Convert(handle, Tensor(from), static_cast<std::int32_t>(format), Tensor(to), nullptr);
  });
}

void logcumsumexp(const Input& input, std::int64_t dim, const Output& out, bool reverse,
                  bool exclusive, Context* context) {
  const sylvite_logcumsumexp_options options = {sizeof options, reverse, exclusive};
  run(context, [&](sylvite_context* handle) {
    return sylvite_logcumsumexp(handle, Tensor(input), dim, Tensor(out), &options);
  });
}

void logcumsumexp_backward(const Input& grad_out, const Input& input, std::int64_t dim,
                           const Output& grad_input, bool reverse, bool exclusive,
                           Context* context) {
  const sylvite_logcumsumexp_options options = {sizeof options, reverse, exclusive};
  run(context, [&](sylvite_context* handle) {
    return sylvite_logcumsumexp_backward(handle, Tensor(grad_out), Tensor(input), dim,
                                         Tensor(grad_input), &options);
  });
}

void matmul(const Input& a, const Input& b, const Output& out, bool transpose_a, bool transpose_b,
            Context* context) {
  const sylvite_matmul_options options = {sizeof options, transpose_a, transpose_b};
  run(context, [&](sylvite_context* handle) {
    return sylvite_matmul(handle, Tensor(a), Tensor(b), Tensor(out), &options);
  });
}

void matmul_backward(const Input& grad_out, const Input& a, const Input& b, const Output& grad_a,
                     const Output& grad_b, bool transpose_a, bool transpose_b, Context* context) {
  const sylvite_matmul_options options = {sizeof options, transpose_a, transpose_b};
  run(context, [&](sylvite_context* handle) {
    return sylvite_matmul_backward(handle, Tensor(grad_out), Tensor(a), Tensor(b), Tensor(grad_a),
                                   Tensor(grad_b), &options);
  });
}

PyObject* exception_type(sylvite_status status) {
  switch (status) {
    case SYLVITE_INVALID_ARGUMENT:
      return PyExc_ValueError;
    case SYLVITE_INDEX_OUT_OF_RANGE:
      return PyExc_IndexError;
    case SYLVITE_UNSUPPORTED:
      return PyExc_TypeError;
    case SYLVITE_OUT_OF_MEMORY:
      return PyExc_MemoryError;
    default:
      return PyExc_RuntimeError;
  }
}

void translate_error(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const sylvite::Error& error) {
    PyErr_SetString(exception_type(error.status()), error.what());
  }
}

}  // namespace

NB_MODULE(_core, module) {
  module.attr("__version__") = sylvite_version();
  nb::register_exception_translator(translate_error);

  nb::enum_<Isa>(module, "Isa")
      .value("best", Isa::best)
      .value("baseline", Isa::baseline)
      .value("avx2", Isa::avx2)
      .value("avx512", Isa::avx512)
      .value("avx512_dot", Isa::avx512_dot);
  nb::enum_<BagMode>(module, "BagMode")
      .value("sum", BagMode::sum)
      .value("mean", BagMode::mean)
      .value("max", BagMode::max);
  nb::enum_<TableFormat>(module, "TableFormat")
      .value("floats", TableFormat::floats)
      .value("rowwise_8bit", TableFormat::rowwise_8bit)
      .value("rowwise_4bit", TableFormat::rowwise_4bit);
  nb::class_<BagGradients>(module, "BagGradients")
      .def(nb::init<const Output&, const Output&, const Output&, const Output&, const Output&>(),
           nb::kw_only(), "weight"_a = nb::none(), "sparse_rows"_a = nb::none(),
           "sparse_values"_a = nb::none(), "sparse_count"_a = nb::none(),
           "per_sample_weights"_a = nb::none());
  nb::class_<Context>(module, "Context")
      .def(nb::init<std::int32_t, Isa>(), nb::kw_only(), "threads"_a = 0, "isa"_a = Isa::best)
      .def_prop_ro("last_kernel", &Context::last_kernel);

  define_bag_calls(module);
  module.def("embedding_bag_tables", embedding_bag_tables, "lookups"_a, "out"_a, nb::kw_only(),
             "context"_a = nb::none());
  module.def("embedding_renorm", embedding_renorm, "weight"_a, "indices"_a, "max_norm"_a,
             "norm_type"_a, nb::kw_only(), "total_rows"_a = 0, "first_row"_a = 0,
             "context"_a = nb::none());
  module.def("pack_table", convert_table<sylvite_pack_table>, "weight"_a, "format"_a, "packed"_a,
             nb::kw_only(), "context"_a = nb::none());
  module.def("unpack_table", convert_table<sylvite_unpack_table>, "packed"_a, "format"_a,
             "weight"_a, nb::kw_only(), "context"_a = nb::none());
  module.def("logcumsumexp", logcumsumexp, "input"_a, "dim"_a, "out"_a, nb::kw_only(),
             "reverse"_a = false, "exclusive"_a = false, "context"_a = nb::none());
  module.def("logcumsumexp_backward", logcumsumexp_backward, "grad_out"_a, "input"_a, "dim"_a,
             "grad_input"_a, nb::kw_only(), "reverse"_a = false, "exclusive"_a = false,
             "context"_a = nb::none());
  module.def("matmul", matmul, "a"_a, "b"_a, "out"_a, nb::kw_only(), "transpose_a"_a = false,
             "transpose_b"_a = false, "context"_a = nb::none());
  module.def("matmul_backward", matmul_backward, "grad_out"_a, "a"_a, "b"_a, "grad_a"_a.none(),
             "grad_b"_a.none(), nb::kw_only(), "transpose_a"_a = false, "transpose_b"_a = false,
             "context"_a = nb::none());
}
