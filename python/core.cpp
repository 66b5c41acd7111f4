// sylvite._core: the C API, one function for one, over any array that speaks DLPack.
#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <sylvite/sylvite.hpp>

#include <cstdint>
#include <exception>
#include <mutex>
#include <optional>
#include <string>

namespace nb = nanobind;
using namespace nb::literals;

namespace {

using Input = nb::ndarray<nb::ro>;
using Output = nb::ndarray<>;
using sylvite::BagMode;
using sylvite::detail::check;

enum class Isa : std::int32_t {
  best = SYLVITE_ISA_BEST,
  baseline = SYLVITE_ISA_BASELINE,
  avx2 = SYLVITE_ISA_AVX2,
  avx512 = SYLVITE_ISA_AVX512
};

// An array, or None, as an argument of the C API.
class Tensor {
 public:
  template <class... Traits>
  explicit Tensor(const nb::ndarray<Traits...>& array) {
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

void embedding_bag(const Input& weight, const Input& indices, const Input& offsets,
                   const Output& out, BagMode mode, bool include_last_offset,
                   std::optional<std::int64_t> padding_idx, const Input& per_sample_weights,
                   const Output& offset2bag, const Output& bag_size, const Output& max_indices,
                   Context* context) {
  const Tensor per_sample_weights_tensor(per_sample_weights);
  const Tensor offset2bag_tensor(offset2bag);
  const Tensor bag_size_tensor(bag_size);
  const Tensor max_indices_tensor(max_indices);
  const sylvite_embedding_bag_options options = {.struct_size = sizeof options,
                                                 .mode = static_cast<std::int32_t>(mode),
                                                 .include_last_offset = include_last_offset,
                                                 .has_padding_idx = padding_idx.has_value(),
                                                 .padding_idx = padding_idx.value_or(0),
                                                 .per_sample_weights = per_sample_weights_tensor,
                                                 .offset2bag = offset2bag_tensor,
                                                 .bag_size = bag_size_tensor,
                                                 .max_indices = max_indices_tensor};
  run(context, [&](sylvite_context* handle) {
    return sylvite_embedding_bag(handle, Tensor(weight), Tensor(indices), Tensor(offsets),
                                 Tensor(out), &options);
  });
}

void logcumsumexp(const Input& input, std::int64_t dim, const Output& out, bool reverse,
                  bool exclusive, Context* context) {
  const sylvite_logcumsumexp_options options = {sizeof options, reverse, exclusive};
  run(context, [&](sylvite_context* handle) {
    return sylvite_logcumsumexp(handle, Tensor(input), dim, Tensor(out), &options);
  });
}

void matmul(const Input& a, const Input& b, const Output& out, bool transpose_a, bool transpose_b,
            Context* context) {
  const sylvite_matmul_options options = {sizeof options, transpose_a, transpose_b};
  run(context, [&](sylvite_context* handle) {
    return sylvite_matmul(handle, Tensor(a), Tensor(b), Tensor(out), &options);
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
      .value("avx512", Isa::avx512);
  nb::enum_<BagMode>(module, "BagMode")
      .value("sum", BagMode::sum)
      .value("mean", BagMode::mean)
      .value("max", BagMode::max);
  nb::class_<Context>(module, "Context")
      .def(nb::init<std::int32_t, Isa>(), nb::kw_only(), "threads"_a = 0, "isa"_a = Isa::best)
      .def_prop_ro("last_kernel", &Context::last_kernel);

  module.def("embedding_bag", embedding_bag, "weight"_a, "indices"_a, "offsets"_a.none(), "out"_a,
             nb::kw_only(), "mode"_a = BagMode::sum, "include_last_offset"_a = false,
             "padding_idx"_a = nb::none(), "per_sample_weights"_a = nb::none(),
             "offset2bag"_a = nb::none(), "bag_size"_a = nb::none(), "max_indices"_a = nb::none(),
             "context"_a = nb::none());
  module.def("logcumsumexp", logcumsumexp, "input"_a, "dim"_a, "out"_a, nb::kw_only(),
             "reverse"_a = false, "exclusive"_a = false, "context"_a = nb::none());
  module.def("matmul", matmul, "a"_a, "b"_a, "out"_a, nb::kw_only(), "transpose_a"_a = false,
             "transpose_b"_a = false, "context"_a = nb::none());
}
