#include "python/core/array.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <sys/mman.h>

#include <cstdlib>
#include <span>
#include <utility>

#include "python/core/exchange.h"

namespace sylvite::python {

namespace {

using TypeCode = std::pair<std::uint8_t, std::uint8_t>;

// What Python holds of an Array, so that several calls borrow it once.
struct Held {
  Array array;
};

// NumPy's buffer protocol comes first in nanobind, and is as quick as an exchange.
template <class... Traits>
nb::ndarray<nb::ro> exported(nb::handle object) {
  nb::ndarray<Traits...> array;
  return nb::try_cast(object, array, false) ? nb::ndarray<nb::ro>(array) : nb::ndarray<nb::ro>();
}

// Aligned so that JAX adopts it without a copy.
nb::ndarray<nb::array_api> empty(const std::vector<std::size_t>& sizes, TypeCode type) {
  constexpr std::size_t kAlignment = 64;
  std::size_t bytes = type.second / 8;
  for (const std::size_t size : sizes) {
    if (__builtin_mul_overflow(bytes, size, &bytes)) throw std::bad_alloc();
  }
  void* data = nullptr;
  if (posix_memalign(&data, kAlignment, std::max<std::size_t>(bytes, 1)) != 0)
    throw std::bad_alloc();
  const nb::capsule owner(data, [](void* memory) noexcept { std::free(memory); });
  return {data,
          sizes.size(),
          sizes.data(),
          owner,
          nullptr,
          {type.first, type.second, 1},
          nb::device::cpu::value};
}

}  // namespace

Array::Array(std::vector<std::int64_t> sizes, sylvite_dtype dtype) {
  auto* kept = new std::vector<std::int64_t>(std::move(sizes));
  owner_ = nb::capsule(kept, [](void* p) noexcept { delete static_cast<decltype(kept)>(p); });
  tensor_ = {
      .ndim = static_cast<std::int32_t>(kept->size()), .dtype = dtype, .shape = kept->data()};
}

std::optional<Array> Array::borrow(nb::handle object, bool writable) {
  Array array;
  if (object.is_none()) return array;
  if (nb::isinstance<Held>(object)) return nb::inst_ptr<Held>(object)->array;

  if (const Exchange* exchange =
          PyObject_CheckBuffer(object.ptr()) ? nullptr : Exchange::of(object.type())) {
    array.owner_ = nb::borrow(object);
    if (exchange->describe(object.ptr(), &array.tensor_.emplace()) == 0) return array;
    PyErr_Clear();
    return std::nullopt;
  }
  const auto& e = array.exported_ = writable ? exported<>(object) : exported<nb::ro>(object);
  if (!e.is_valid()) return std::nullopt;
  array.tensor_ = {.data = e.data_handle(),
                   .device = {e.device_type(), e.device_id()},
                   .ndim = static_cast<std::int32_t>(e.ndim()),
                   .dtype = {e.dtype().code, e.dtype().bits, e.dtype().lanes},
                   .shape = e.shape_ptr(),
                   .strides = e.stride_ptr(),
                   .byte_offset = e.byte_offset()};
  return array;
}

Array::operator const sylvite_tensor*() const { return tensor_ ? &*tensor_ : nullptr; }

void prefer_huge_pages(const sylvite_tensor& tensor) {
  constexpr std::uintptr_t kPage = 4096, kAlwaysMapped = 32 << 20;
  std::uintptr_t bytes = tensor.dtype.bits / 8;
  for (const std::int64_t size : std::span(tensor.shape, tensor.ndim)) bytes *= size;
  if (bytes < kAlwaysMapped || tensor.device.type != SYLVITE_DEVICE_CPU) return;
  const std::uintptr_t to_page = -reinterpret_cast<std::uintptr_t>(tensor.data) % kPage;
  madvise(static_cast<char*>(tensor.data) + to_page, (bytes - to_page) / kPage * kPage,
          MADV_HUGEPAGE);
}

nb::tuple to_python(const sylvite_shape& shape) {
  nb::list sizes;
  for (const std::int64_t size : std::span(shape.sizes, shape.ndim)) sizes.append(size);
  return nb::make_tuple(nb::tuple(sizes), TypeCode(shape.dtype.code, shape.dtype.bits));
}

void define_arrays(nb::module_& module) {
  nb::class_<Held>(module, "Array").def_prop_ro("on_cpu", [](const Held& held) {
    return held.array.device().type <= SYLVITE_DEVICE_CPU;
  });
  module.def("borrow", [](nb::handle object, bool writable) {
    std::optional<Array> array = Array::borrow(object, writable);
    return array ? nb::cast(Held{std::move(*array)}) : nb::none();
  });
  module.def("describe", [](std::vector<std::int64_t> sizes, TypeCode type) {
    return Held{{std::move(sizes), {type.first, type.second, 1}}};
  });
  module.def("empty", empty);
  module.def("prefer_huge_pages", [](const Array& array) {
    prefer_huge_pages(*static_cast<const sylvite_tensor*>(array));
  });
}

}  // namespace sylvite::python
