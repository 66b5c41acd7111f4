#include "python/core/torch_tensors.h"

#include <algorithm>
#include <span>

#include "python/core/array.h"
#include "python/core/foreign_memory.h"
#include "python/core/torch_library.h"

namespace sylvite::python {

namespace {

constexpr std::int32_t kOtherType = -1;

// Unlike nanobind's calls, these add next to nothing to the 20 ns that the callee takes.
bool is_true(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  const nb::object owned = nb::steal(result);
  return result != Py_False && (result == Py_True || PyObject_IsTrue(result) == 1);
}
bool ask(nb::handle function) { return is_true(PyObject_CallNoArgs(function.ptr())); }
bool ask(nb::handle method, nb::handle object) {
  return is_true(PyObject_CallFunctionObjArgs(method.ptr(), object.ptr(), nullptr));
}

nb::object interned(const char* name) { return nb::steal(PyUnicode_InternFromString(name)); }

}  // namespace

TorchTensors::TorchTensors(const TorchRunner& runner, nb::handle internals)
    : exchange_(runner.exchange()),
      torch_(nb::module_::import_("torch")),
      tensor_type_(torch_.attr("Tensor")),
      parameter_type_(torch_.attr("nn").attr("Parameter")),
      dual_level_(internals.attr("DUAL_LEVEL")),
      profiler_(internals.attr("PROFILER")),
      autocast_(internals.attr("is_any_autocast_enabled")),
      grad_enabled_(torch_.attr("is_grad_enabled")),
      inference_mode_(torch_.attr("is_inference_mode_enabled")),
      requires_grad_(interned("requires_grad")),
      is_neg_(tensor_type_.attr("is_neg")),
      is_conj_(tensor_type_.attr("is_conj")),
      is_inference_(tensor_type_.attr("is_inference")),
      has_names_(nb::getattr(tensor_type_, "has_names", nb::none())),
      new_empty_(tensor_type_.attr("new_empty")),
      increment_version_(internals.attr("increment_version")),
      cpu_(torch_constant("aoti_torch_device_type_cpu")),
      f32_(torch_constant("aoti_torch_dtype_float32")),
      f64_(torch_constant("aoti_torch_dtype_float64")),
      f16_(torch_constant("aoti_torch_dtype_float16")),
      bf16_(torch_constant("aoti_torch_dtype_bfloat16")),
      i64_(torch_constant("aoti_torch_dtype_int64")) {
  for (const nb::handle watcher : internals.attr("WATCHERS"))
    watchers_.push_back(nb::borrow(watcher));
  bind_from_torch(empty_strided_, "aoti_torch_empty_strided");
  bind_from_torch(to_python_, "torch_tensor_to_pyobject");
  bind_from_torch(release_, "aoti_torch_delete_tensor_object");
}

bool TorchTensors::calls_are_watched() const {
  return profiler_.is_raised() || calls_are_intercepted();
}

bool TorchTensors::calls_are_intercepted() const {
  return dual_level_.is_raised() ||
         std::ranges::any_of(watchers_, [](nb::handle watcher) { return ask(watcher); });
}

bool TorchTensors::autocast_is_on() const { return ask(autocast_); }

bool TorchTensors::describe(nb::handle object, sylvite_tensor& tensor) const {
  return is_ordinary(object, tensor) && !needs_gradient(object);
}

bool TorchTensors::needs_gradient(nb::handle tensor) const {
  return is_true(PyObject_GetAttr(tensor.ptr(), requires_grad_.ptr())) && ask(grad_enabled_);
}

bool TorchTensors::is_inference_mode() const { return ask(inference_mode_); }

bool TorchTensors::outline(nb::handle object, sylvite_tensor& tensor) const {
  if (!is_plain(object)) return false;
  if (exchange_.describe(object.ptr(), &tensor) == 0) return true;
  PyErr_Clear();
  return false;
}

bool TorchTensors::has_memory(nb::handle object, sylvite_tensor& outlined) {
  return memory_of(object, outlined) == Memory::present;
}

bool TorchTensors::are_ordinary(nb::handle arguments) const {
  if (nb::isinstance<nb::tuple>(arguments) || nb::isinstance<nb::list>(arguments)) {
    for (const nb::handle each : arguments) {
      if (!are_ordinary(each)) return false;
    }
    return true;
  }
  sylvite_tensor unused;
  return !PyObject_TypeCheck(arguments.ptr(),
                             reinterpret_cast<PyTypeObject*>(tensor_type_.ptr())) ||
         is_ordinary(arguments, unused);
}

bool TorchTensors::is_plain(nb::handle object) const {
  return object.type().is(tensor_type_) || object.type().is(parameter_type_);
}

bool TorchTensors::has_names(nb::handle tensor) const {
  return !has_names_.is_none() && ask(has_names_, tensor);
}

bool TorchTensors::is_freed(nb::handle object) const {
  sylvite_tensor unused;
  // A subclass that dispatches for itself may keep its values anywhere.
  const auto uses_its_storage = [&] {
    return nb::isinstance(object, tensor_type_) &&
           object.type().attr("__torch_dispatch__").is(tensor_type_.attr("__torch_dispatch__"));
  };
  return (is_plain(object) || (!object.is_none() && uses_its_storage())) &&
         describe_foreign(object, exchange_, unused) == Memory::freed;
}

bool TorchTensors::may_change(nb::handle tensor) const {
  return !ask(is_inference_, tensor) || is_inference_mode();
}

bool TorchTensors::is_ordinary(nb::handle object, sylvite_tensor& tensor) const {
  if (!is_plain(object) || describe_foreign(object, exchange_, tensor) != Memory::present ||
      tensor.device.type > SYLVITE_DEVICE_CUDA || !is_aligned(tensor)) {
    return false;
  }
  if (tensor.dtype.code == SYLVITE_COMPLEX && ask(is_conj_, object)) return false;
  return !ask(is_neg_, object);
}

std::int32_t TorchTensors::scalar_type(sylvite_dtype dtype) const {
  if (dtype.code == SYLVITE_BFLOAT) return bf16_;
  if (dtype.code != SYLVITE_FLOAT) return kOtherType;
  return dtype.bits == 32 ? f32_ : (dtype.bits == 64 ? f64_ : f16_);
}

nb::object TorchTensors::empty_on_cpu(const sylvite_shape& shape, std::int32_t type) const {
  std::int64_t strides[SYLVITE_MAX_RANK];
  std::int64_t elements = 1;
  for (int d = shape.ndim - 1; d >= 0; --d) {
    strides[d] = elements;
    elements *= std::max<std::int64_t>(shape.sizes[d], 1);
  }
  void *tensor = nullptr, *object = nullptr;
  if (empty_strided_(shape.ndim, shape.sizes, strides, type, cpu_, 0, &tensor) != 0)
    return nb::none();
  const int status = to_python_(tensor, nullptr, &object);
  release_(tensor);
  if (status != 0) return nb::none();
  return nb::steal(static_cast<PyObject*>(object));
}

nb::object TorchTensors::empty(const sylvite_shape& shape, nb::handle like,
                               const sylvite_tensor& described, sylvite_tensor& result) const {
  const std::int32_t type = scalar_type(shape.dtype);
  nb::object tensor;
  // Through Python this takes as long as all of a small product. `to_python_` came in PyTorch 2.14.
  if (to_python_ != nullptr && described.device.type == SYLVITE_DEVICE_CPU && type != kOtherType) {
    tensor = empty_on_cpu(shape, type);
  } else {
    nb::list sizes;
    for (const std::int64_t size : std::span(shape.sizes, shape.ndim)) sizes.append(size);
    tensor =
        nb::steal(PyObject_CallFunctionObjArgs(new_empty_.ptr(), like.ptr(), sizes.ptr(), nullptr));
    if (!tensor.is_valid()) {
      if (!PyErr_ExceptionMatches(PyExc_RuntimeError)) throw nb::python_error();
      PyErr_Clear();
      return nb::none();
    }
  }
  if (tensor.is_none()) return tensor;
  if (exchange_.describe(tensor.ptr(), &result) != 0) throw nb::python_error();
  prefer_huge_pages(result);
  return tensor;
}

nb::object TorchTensors::empty_integers(const sylvite_shape& shape, nb::handle like,
                                        const sylvite_tensor& described,
                                        sylvite_tensor& result) const {
  const bool is_direct = to_python_ != nullptr && described.device.type == SYLVITE_DEVICE_CPU;
  nb::object tensor = is_direct ? empty_on_cpu(shape, i64_) : nb::none();
  if (tensor.is_none()) {
    tensor = new_empty_(like, to_python(shape)[0], nb::arg("dtype") = torch_.attr("int64"));
  }
  if (exchange_.describe(tensor.ptr(), &result) != 0) throw nb::python_error();
  return tensor;
}

void TorchTensors::mark_changed(nb::handle tensor) const {
  increment_version_(nb::make_tuple(tensor));
}

}  // namespace sylvite::python
