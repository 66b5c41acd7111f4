// What the short ways from PyTorch share: a result is made, and the library is run into it. Each
// function returns None for a call that it cannot take.
#pragma once

#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>
#include <sylvite/sylvite.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <utility>

#include "python/core/torch_runner.h"
#include "python/core/torch_tensors.h"

namespace sylvite::python {

inline bool same_type(sylvite_dtype a, sylvite_dtype b) {
  return a.code == b.code && a.bits == b.bits;
}

inline bool same_device(const sylvite_tensor& a, const sylvite_tensor& b) {
  return a.device.type == b.device.type && a.device.id == b.device.id;
}

inline double elements_of(const sylvite_tensor& t) {
  return std::accumulate(t.shape, t.shape + t.ndim, 1.0, std::multiplies<double>());
}

// So small that letting go of the GIL would be a large part of its call.
inline bool is_tiny(const sylvite_tensor& t) { return elements_of(t) <= 256; }

class TorchCalls {
 public:
  TorchCalls(TorchRunner& runner, nb::handle internals, nb::object allows_tf32)
      : runner_(runner), tensors_(runner, internals), allows_tf32_(std::move(allows_tf32)) {}

 protected:
  [[nodiscard]] bool allows_tf32(const sylvite_tensor& operand) const {
    return operand.device.type == SYLVITE_DEVICE_CUDA && allows_tf32_().is(Py_True);
  }

  // `first` is the tensor that `a` describes.
  [[nodiscard]] nb::object multiply(const sylvite_shape& shape, nb::handle first,
                                    const sylvite_tensor& a, const sylvite_tensor& b,
                                    nb::handle out) const {
    const sylvite_matmul_options options = {.struct_size = sizeof options,
                                            .allow_tf32 = allows_tf32(a)};
    return compute(shape, first, a, out, is_tiny(a) && is_tiny(b),
                   [&](sylvite_context* context, const sylvite_tensor* c) {
                     return sylvite_matmul(context, &a, &b, c, &options);
                   });
  }

  [[nodiscard]] nb::object scan(nb::handle input, const sylvite_tensor& x, nb::handle dim,
                                const sylvite_logcumsumexp_options& options, nb::handle out) const {
    sylvite_shape shape;
    std::int64_t axis = 0;
    if (!nb::try_cast(dim, axis) ||
        sylvite_logcumsumexp_shape(&x, axis, &shape, nullptr) != SYLVITE_OK) {
      return nb::none();
    }
    return compute(shape, input, x, out, is_tiny(x),
                   [&](sylvite_context* context, const sylvite_tensor* y) {
                     return sylvite_logcumsumexp(context, &x, axis, y, &options);
                   });
  }

  // Into `out` if it is given and fits, or else into a new tensor like `first`.
  template <class Call>
  nb::object compute(const sylvite_shape& shape, nb::handle first, const sylvite_tensor& described,
                     nb::handle out, bool is_brief, const Call& call) const {
    if (!same_type(shape.dtype, described.dtype)) return nb::none();
    sylvite_tensor result;
    nb::object tensor = nb::borrow(out);
    if (out.is_none()) {
      tensor = tensors_.empty(shape, first, described, result);
      if (tensor.is_none()) return tensor;
    } else if (tensors_.describe(out, result) && tensors_.may_change(out) &&
               same_type(result.dtype, shape.dtype) && same_device(result, described) &&
               std::ranges::equal(std::span(result.shape, result.ndim),
                                  std::span(shape.sizes, shape.ndim))) {
      tensors_.mark_changed(out);
    } else {
      return nb::none();
    }
    try {
      const auto work = [&](sylvite_context* context) { return call(context, &result); };
      if (is_brief && described.device.type == SYLVITE_DEVICE_CPU) {
        runner_.run_holding_gil(work);
      } else {
        runner_.run(described.device, work);
      }
    } catch (const Error& error) {
      if (error.status() == SYLVITE_UNSUPPORTED) return nb::none();
      throw;
    }
    return tensor;
  }

  TorchRunner& runner_;
  TorchTensors tensors_;
  nb::object allows_tf32_;
};

}  // namespace sylvite::python
