// A part of sylvite.hpp: how a tensor is passed.
#ifndef SYLVITE_DETAIL_VIEW_HPP_
#define SYLVITE_DETAIL_VIEW_HPP_

#include <sylvite/sylvite.h>
#include <sylvite/detail/dims.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <string>
#include <type_traits>

namespace sylvite {

namespace detail {
class Argument;
}

// Borrows the elements and keeps its own copy of the shape. Const elements can only be an input.
class View {
  template <class Container>
  using IfContiguous = decltype(std::data(std::declval<Container&>()));
  // A temporary that owns no elements. Containers that do have no `element_type`.
  template <class Span>
  using IfSpan = std::void_t<typename Span::element_type, IfContiguous<Span>>;
  // A braced list cannot be taken for a parameter whose type has to be deduced.
  template <class T, class Wanted>
  using IfSame = std::enable_if_t<std::is_same_v<T, Wanted>>;

 public:
  template <class T>
  View(T* data, const Dims& shape, const std::optional<Dims>& strides = std::nullopt)
      : View(data, dtype_of<std::remove_const_t<T>>, shape, strides) {}
  template <class T>
  View(T* data, const Dims& shape, std::initializer_list<detail::Size> strides)
      : View(data, shape, std::optional<Dims>(strides)) {}

  // With a type that is known only at run time. For a shape function, `data` may be nullptr.
  template <class Pointer, class Dtype, class = IfSame<Dtype, sylvite_dtype>>
  View(Pointer data, Dtype dtype, const Dims& shape,
       const std::optional<Dims>& strides = std::nullopt)
      : data_(const_cast<void*>(static_cast<const void*>(data))),
        is_const_(std::is_const_v<std::remove_pointer_t<Pointer>>),
        dtype_(dtype),
        shape_(shape),
        strides_(strides) {
    if (strides && strides->size() != shape.size()) {
      throw Error(SYLVITE_INVALID_ARGUMENT, "View: " + std::to_string(strides->size()) +
                                                " strides for rank " +
                                                std::to_string(shape.size()));
    }
  }
  template <class Pointer, class Dtype, class = IfSame<Dtype, sylvite_dtype>>
  View(Pointer data, Dtype dtype, const Dims& shape, std::initializer_list<detail::Size> strides)
      : View(data, dtype, shape, std::optional<Dims>(strides)) {}

  template <class Tensor, class = IfSame<Tensor, sylvite_tensor>, class = void>
  View(const Tensor& tensor) : device_(tensor.device), dtype_(tensor.dtype) {
    if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr)) {
      throw Error(SYLVITE_INVALID_ARGUMENT, "View: the tensor has a negative rank or a null shape");
    }
    if (tensor.data != nullptr) data_ = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
    shape_ = Dims(tensor.shape, tensor.ndim, nullptr);
    if (tensor.strides != nullptr) strides_ = Dims(tensor.strides, tensor.ndim, nullptr);
  }

  // A whole container, row-major.
  template <class Container, class = IfContiguous<Container>,
            class = std::enable_if_t<!std::is_array_v<Container>>>
  View(Container& elements, const Dims& shape) : View(std::data(elements), shape) {
    double count = 1;
    for (const std::int64_t size : shape) count *= static_cast<double>(size);
    if (count != static_cast<double>(std::size(elements))) {
      throw Error(SYLVITE_INVALID_ARGUMENT, "View: the shape does not match the container's " +
                                                std::to_string(std::size(elements)) + " elements");
    }
  }

  // A whole container, as a vector.
  template <class Container, class = IfContiguous<Container>>
  View(Container& elements)
      : View(std::data(elements), {static_cast<std::int64_t>(std::size(elements))}) {}

  // The same two, from a span that is a temporary.
  template <class Span, class = IfSpan<Span>>
  View(Span&& elements, const Dims& shape) : View(elements, shape) {}
  template <class Span, class = IfSpan<Span>>
  View(Span&& elements)  // NOLINT(bugprone-forwarding-reference-overload): a View is no span.
      : View(elements) {}

  [[nodiscard]] const Dims& shape() const { return shape_; }
  [[nodiscard]] sylvite_dtype dtype() const { return dtype_; }

  // The same view, of memory on another device than the CPU.
  [[nodiscard]] View on(sylvite_device device) const {
    View moved = *this;
    moved.device_ = device;
    return moved;
  }

  // For the C API. The result points into this view.
  [[nodiscard]] sylvite_tensor tensor() const {
    return {data_,  device_,        static_cast<std::int32_t>(shape_.size()),
            dtype_, shape_.begin(), strides_ ? strides_->begin() : nullptr,
            0};
  }

 private:
  friend class detail::Argument;

  void* data_ = nullptr;
  bool is_const_ = false;
  sylvite_device device_ = {SYLVITE_DEVICE_CPU, 0};
  sylvite_dtype dtype_;
  Dims shape_;
  std::optional<Dims> strides_;
};

namespace detail {

// A view, or its absence, as an argument of the C API.
class Argument {
 public:
  // An output is given with its name.
  explicit Argument(const View& view, const char* output = nullptr) : tensor_(view.tensor()) {
    if (output != nullptr && view.is_const_) {
      throw Error(SYLVITE_INVALID_ARGUMENT, std::string(output) + " is const, but is written to");
    }
  }
  explicit Argument(const std::optional<View>& view, const char* output = nullptr) {
    if (view) *this = Argument(*view, output);
  }
  operator const sylvite_tensor*() const { return tensor_ ? &*tensor_ : nullptr; }

 private:
  std::optional<sylvite_tensor> tensor_;
};

// Calls a shape function, which `infer` gives the place for its answer.
template <class Infer>
TensorShape inferred(Infer infer) {
  sylvite_shape shape;
  check(infer(&shape));
  return shape;
}

}  // namespace detail

}  // namespace sylvite

#endif  // SYLVITE_DETAIL_VIEW_HPP_
