#include "trial/array.h"

#include <algorithm>
#include <complex>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "trial/elements.h"
#include "trial/pages.h"

namespace sylvite::bench {
namespace {

// A sliced row starts this far into one that is this much longer, so it is not aligned.
constexpr std::int64_t kSliceStart = 1, kSlicePadding = 3;

Array::Elements null_of_type(const std::string& name) {
  if (name == "f16") return static_cast<Float16*>(nullptr);
  if (name == "bf16") return static_cast<BFloat16*>(nullptr);
  if (name == "f32" || name == "c64") return static_cast<float*>(nullptr);
  if (name == "f64") return static_cast<double*>(nullptr);
  if (name == "i8") return static_cast<std::int8_t*>(nullptr);
  if (name == "u8") return static_cast<std::uint8_t*>(nullptr);
  if (name == "i32") return static_cast<std::int32_t*>(nullptr);
  if (name == "i64") return static_cast<std::int64_t*>(nullptr);
  throw std::invalid_argument("unknown type " + name);
}

template <class T>
void draw(std::mt19937_64& generator, T& element) {
  if constexpr (std::is_integral_v<T>) {
    element = static_cast<T>(generator());
  } else {
    store(std::uniform_real_distribution<double>(-1, 1)(generator), element);
  }
}

// Fills `bytes` of memory with copies of its first `period`.
template <class Copy>
void repeat(void* memory, std::size_t period, std::size_t bytes, Copy copy) {
  for (std::size_t done = period; done < bytes; done *= 2) {
    copy(static_cast<std::byte*>(memory) + done, memory, std::min(done, bytes - done));
  }
}

Shape strides_of(const Shape& shape, Layout layout) {
  const std::size_t rank = shape.size();
  Shape stored = shape, strides(rank);
  if (layout == Layout::expanded) return strides;
  if (layout == Layout::sliced) stored.back() += kSlicePadding;
  if (layout == Layout::transposed) std::swap(stored[rank - 1], stored[rank - 2]);
  std::exclusive_scan(stored.rbegin(), stored.rend(), strides.rbegin(),
                      std::int64_t{layout == Layout::stepped ? 2 : 1}, std::multiplies{});
  if (layout == Layout::transposed) std::swap(strides[rank - 1], strides[rank - 2]);
  return strides;
}

}  // namespace

std::int64_t product(std::span<const std::int64_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies{});
}

Array::Array(const Device& device, const std::string& type_name, const Shape& shape, Layout layout)
    : device_(&device),
      type_name_(type_name),
      shape_(shape),
      layout_(layout == Layout::transposed && shape.size() < 2 ? Layout::row_major : layout),
      elements_(null_of_type(type_name)),
      pages_(allocate_pages(stored_bytes())),
      mirror_(device.mirror(pages_, stored_bytes())),
      view_(make_view()) {
  std::visit([&]<class T>(T*& elements) { elements = static_cast<T*>(pages_.get()); }, elements_);
}

View Array::make_view() const {
  if (type_name_ == "c64") {
    if (layout_ != Layout::row_major) throw std::invalid_argument("c64 arrays are row-major");
    return device_->view(static_cast<std::complex<float>*>(mirror_.get()), shape_);
  }
  const auto view_as = [&]<class T>(T*) {
    T* const first = static_cast<T*>(mirror_.get()) + place_of(0);
    if (layout_ == Layout::row_major) return device_->view(first, shape_);
    return device_->view(first, shape_, Dims(strides_of(shape_, layout_)));
  };
  return std::visit(view_as, elements_);
}

void Array::fill_randomly(std::uint64_t seed) const {
  // Drawing gigabytes is slow, so values repeat after a prime number of them.
  constexpr std::int64_t kPeriod = 1'000'003;
  const auto count = std::min<std::int64_t>(kPeriod, stored_bytes() / element_bytes());
  std::mt19937_64 generator(seed);
  std::visit(
      [&](auto* elements) {
        for (std::int64_t i = 0; i < count; ++i) draw(generator, elements[i]);
      },
      elements_);
  repeat_first(count);
}

void Array::spoil() const {
  const auto bytes = std::min<std::size_t>(1 << 16, stored_bytes());
  std::memset(pages_.get(), 0xff, bytes);
  repeat_first(static_cast<std::int64_t>(bytes) / element_bytes());
}

void Array::repeat_first(std::int64_t elements) const {
  *period_ = elements;
  if (mirror_ == pages_) write_out_pattern();
}

void Array::write_out_pattern() const {
  if (*period_ == 0) return;
  repeat(pages_.get(), std::exchange(*period_, 0) * element_bytes(), stored_bytes(), std::memcpy);
}

void Array::send() const {
  const std::size_t held = *period_ > 0 ? *period_ * element_bytes() : stored_bytes();
  device_->copy(mirror_.get(), pages_.get(), held);
  repeat(mirror_.get(), held, stored_bytes(), std::bind_front(&Device::copy, device_));
}

void Array::fetch() const {
  *period_ = 0;
  device_->copy(pages_.get(), mirror_.get(), stored_bytes());
}

std::int64_t Array::size() const { return product(shape_) * (type_name_ == "c64" ? 2 : 1); }

std::int64_t Array::element_bytes() const {
  return std::visit([]<class T>(T*) { return std::int64_t{sizeof(T)}; }, elements_);
}

std::size_t Array::stored_bytes() const {
  if (layout_ == Layout::expanded) return element_bytes();
  if (layout_ != Layout::sliced) return bytes() * (layout_ == Layout::stepped ? 2 : 1);
  return bytes() / shape_.back() * (shape_.back() + kSlicePadding);
}

std::int64_t Array::place_of(std::int64_t i) const {
  if (layout_ == Layout::row_major) return i;
  if (layout_ == Layout::stepped) return 2 * i;
  if (layout_ == Layout::expanded) return 0;
  const std::int64_t columns = shape_.back(), row = i / columns, column = i % columns;
  if (layout_ == Layout::sliced) return row * (columns + kSlicePadding) + kSliceStart + column;
  const std::int64_t rows = shape_[shape_.size() - 2];
  return (row / rows * columns + column) * rows + row % rows;
}

double Array::get(std::int64_t i) const {
  const std::int64_t place = *period_ > 0 ? place_of(i) % *period_ : place_of(i);
  return std::visit([&](auto* elements) { return load(elements[place]); }, elements_);
}

void Array::set(std::int64_t i, double value) const {
  write_out_pattern();
  std::visit([&](auto* elements) { store(value, elements[place_of(i)]); }, elements_);
}

double Array::tolerance() const {
  if (std::visit([]<class T>(T*) { return std::is_integral_v<T>; }, elements_)) return 0;
  if (element_bytes() == 2) return type_name_ == "f16" ? 1e-3 : 8e-3;
  return element_bytes() == 4 ? 1e-4 : 1e-12;
}

}  // namespace sylvite::bench
