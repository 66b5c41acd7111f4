// The start and the end of a call from Python: its arrays as the C API's tensors, and shapes as
// Python's tuples.
#pragma once

#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "python/core/foreign_memory.h"

namespace sylvite::python {

namespace nb = nanobind;

// An array that it keeps alive, a shape without data, or None.
class Array {
 public:
  Array() = default;
  Array(std::vector<std::int64_t> sizes, sylvite_dtype dtype);

  // Nothing if the object does not lend its memory, or not for writing.
  static std::optional<Array> borrow(nb::handle object, bool writable);

  operator const sylvite_tensor*() const;
  [[nodiscard]] sylvite_device device() const {
    return tensor_ ? tensor_->device : sylvite_device{};
  }

  [[nodiscard]] bool has_memory() const { return has_memory_; }
  // Of a vector, as a 0-D array.
  [[nodiscard]] Array element(std::int64_t i) const;
  // For a type that the array's own interface cannot name, and has lent as another.
  void reinterpret_as(sylvite_dtype dtype) { tensor_.value().dtype = dtype; }

 private:
  // A framework lends its own sizes and strides, which another thread could change during the call.
  void keep_layout(std::vector<std::int64_t> sizes_then_strides);

  bool has_memory_ = false;
  nb::object owner_;
  std::shared_ptr<const std::vector<std::int64_t>> layout_;
  nb::ndarray<nb::ro> exported_;
  std::optional<sylvite_tensor> tensor_;
};

struct Output : Array {};

// For a new, dense result. The allocator maps each large one afresh, and faulting in its small
// pages would take longer than computing it.
void prefer_huge_pages(const sylvite_tensor& tensor);

// (sizes, (type code, bits))
nb::tuple to_python(const sylvite_shape& shape);

void define_arrays(nb::module_& module);

}  // namespace sylvite::python

namespace nanobind::detail {

template <std::derived_from<sylvite::python::Array> Argument>
struct type_caster<Argument, int> {
  NB_TYPE_CASTER(Argument, const_name("Array"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    auto array = Argument::borrow(source, std::same_as<Argument, sylvite::python::Output>);
    if (array) value = Argument{std::move(*array)};
    return array.has_value();
  }
};

}  // namespace nanobind::detail
