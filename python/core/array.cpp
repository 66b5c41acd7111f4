#include "python/core/array.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <sys/mman.h>
#include <unistd.h>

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

Array::Array(std::vector<std::int64_t> sizes, sylvite_dtype dtype)
    : tensor_({.ndim = static_cast<std::int32_t>(sizes.size()), .dtype = dtype}) {
  keep_layout(std::move(sizes));
}

void Array::keep_layout(std::vector<std::int64_t> sizes_then_strides) {
  layout_ = std::make_shared<std::vector<std::int64_t>>(std::move(sizes_then_strides));
  sylvite_tensor& t = tensor_.value();
  t.shape = layout_->data();
  if (t.strides != nullptr) t.strides = t.shape + t.ndim;
}

std::optional<Array> Array::borrow(nb::handle object, bool writable) {
  Array array;
  if (object.is_none()) return array;
  if (nb::isinstance<Held>(object)) return nb::inst_ptr<Held>(object)->array;

  // NumPy's buffer protocol is as quick as an exchange.
  const Exchange* const exchange =
      PyObject_CheckBuffer(object.ptr()) ? nullptr : Exchange::of(object.type());
  sylvite_tensor& t = array.tensor_.emplace();
  const Memory memory = exchange != nullptr ? describe_foreign(object, *exchange, t)
                                            : export_foreign(object, writable, array.exported_, t);
  if (memory == Memory::withheld) return std::nullopt;
  array.has_memory_ = memory == Memory::present;
  if (exchange != nullptr) {
    array.owner_ = nb::borrow(object);
    std::vector<std::int64_t> layout;
    layout.reserve(std::size_t{2} * t.ndim);
    layout.assign(t.shape, t.shape + t.ndim);
    if (t.strides != nullptr) layout.insert(layout.end(), t.strides, t.strides + t.ndim);
    array.keep_layout(std::move(layout));
  }
  return array;
}

Array Array::element(std::int64_t i) const {
  Array one = *this;
  sylvite_tensor& t = one.tensor_.value();
  if (t.ndim != 1 || i < 0 || i >= t.shape[0]) throw nb::index_error();
  t.byte_offset += i * (t.strides != nullptr ? t.strides[0] : 1) * (t.dtype.bits / 8);
  t.ndim = 0;
  return one;
}

Array::operator const sylvite_tensor*() const { return tensor_ ? &*tensor_ : nullptr; }

void prefer_huge_pages(const sylvite_tensor& tensor) {
  constexpr std::uintptr_t kAlwaysMapped = 32 << 20;
  const std::uintptr_t page_bytes = getpagesize();
  std::uintptr_t bytes = tensor.dtype.bits / 8;
  for (const std::int64_t size : std::span(tensor.shape, tensor.ndim)) bytes *= size;
  if (bytes < kAlwaysMapped || tensor.device.type != SYLVITE_DEVICE_CPU) return;
  const std::uintptr_t to_page = -reinterpret_cast<std::uintptr_t>(tensor.data) % page_bytes;
  madvise(static_cast<char*>(tensor.data) + to_page, (bytes - to_page) / page_bytes * page_bytes,
          MADV_HUGEPAGE);
}

nb::tuple to_python(const sylvite_shape& shape) {
  nb::list sizes;
  for (const std::int64_t size : std::span(shape.sizes, shape.ndim)) sizes.append(size);
  return nb::make_tuple(nb::tuple(sizes), TypeCode(shape.dtype.code, shape.dtype.bits));
}

void define_arrays(nb::module_& module) {
  nb::class_<Held>(module, "Array")
      .def_prop_ro("has_memory", [](const Held& held) { return held.array.has_memory(); })
      .def_prop_ro("on_cuda", [](const Held& held) { return is_cuda(held.array.device()); })
      .def("element", [](const Held& held, std::int64_t i) { return Held{held.array.element(i)}; })
      .def("reinterpret_as", [](Held& held, TypeCode type) {
        held.array.reinterpret_as({type.first, type.second, 1});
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
