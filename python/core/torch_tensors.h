// Reads and makes PyTorch's tensors without its dispatcher.
#pragma once

#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>

#include <cstdint>
#include <vector>

#include "python/core/torch_runner.h"

namespace sylvite::python {

class TorchTensors {
 public:
  // `internals` is the module sylvite.torch._private.
  TorchTensors(const TorchRunner& runner, nb::handle internals);

  // Whether a mode, transform, tracer or profiler has to see each operator.
  [[nodiscard]] bool calls_are_watched() const;
  // The same but for the profiler, which only looks on.
  [[nodiscard]] bool calls_are_intercepted() const;
  [[nodiscard]] bool autocast_is_on() const;

  // False unless the object is an ordinary tensor whose memory, which is aligned, holds its values.
  bool is_ordinary(nb::handle object, sylvite_tensor& tensor) const;
  // The same, and false if it needs a gradient.
  bool describe(nb::handle object, sylvite_tensor& tensor) const;
  // Whether autograd is to record what is done with this tensor.
  [[nodiscard]] bool needs_gradient(nb::handle tensor) const;
  [[nodiscard]] bool is_inference_mode() const;
  // Two quicker halves of `is_ordinary`, for a tensor that only PyTorch is to read.
  bool outline(nb::handle object, sylvite_tensor& tensor) const;
  static bool has_memory(nb::handle object, sylvite_tensor& outlined);
  // Whether every tensor in these nested lists and tuples is ordinary.
  [[nodiscard]] bool are_ordinary(nb::handle arguments) const;
  // PyTorch's own kernels pass a named tensor's names on. Later versions have no such tensors.
  [[nodiscard]] bool has_names(nb::handle tensor) const;
  // Whether it is a tensor whose storage has been freed or shrunk.
  [[nodiscard]] bool is_freed(nb::handle object) const;
  // False for an inference tensor outside inference mode, which PyTorch lets nothing write to.
  [[nodiscard]] bool may_change(nb::handle tensor) const;

  // A row-major tensor with the type and device of `like`, which `described` describes. None if
  // there is no memory for it.
  nb::object empty(const sylvite_shape& shape, nb::handle like, const sylvite_tensor& described,
                   sylvite_tensor& result) const;

  // The same in int64.
  nb::object empty_integers(const sylvite_shape& shape, nb::handle like,
                            const sylvite_tensor& described, sylvite_tensor& result) const;

  // Lets autograd notice that a tensor which it saved has changed.
  void mark_changed(nb::handle tensor) const;

 private:
  // A module's variable, and the value that it has while nothing is watching.
  struct Flag {
    explicit Flag(nb::handle parts) : variables(parts[0]), name(parts[1]), quiet(parts[2]) {}
    [[nodiscard]] bool is_raised() const {
      return PyDict_GetItem(variables.ptr(), name.ptr()) != quiet.ptr();
    }

    nb::object variables, name, quiet;
  };

  [[nodiscard]] bool is_plain(nb::handle object) const;
  [[nodiscard]] nb::object empty_on_cpu(const sylvite_shape& shape, std::int32_t type) const;
  [[nodiscard]] std::int32_t scalar_type(sylvite_dtype dtype) const;

  const Exchange& exchange_;
  nb::object torch_, tensor_type_, parameter_type_;
  std::vector<nb::object> watchers_;
  Flag dual_level_, profiler_;
  nb::object autocast_, grad_enabled_, inference_mode_;
  nb::object requires_grad_, is_neg_, is_conj_, is_inference_, has_names_, new_empty_,
      increment_version_;
  std::int32_t cpu_, f32_, f64_, f16_, bf16_, i64_;
  int (*empty_strided_)(std::int64_t rank, const std::int64_t* sizes, const std::int64_t* strides,
                        std::int32_t type, std::int32_t device, std::int32_t index, void** tensor);
  int (*to_python_)(void* tensor, void* type, void** object);
  int (*release_)(void* tensor);
};

}  // namespace sylvite::python
