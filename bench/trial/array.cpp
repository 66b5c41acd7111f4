#include "array.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <stdexcept>
#include <type_traits>

#include "elements.h"
#include "pages.h"

namespace sylvite::bench {
namespace {

Array::Elements null_of_type(const std::string& name) {
  if (name == "f16") return static_cast<Float16*>(nullptr);
  if (name == "bf16") return static_cast<BFloat16*>(nullptr);
  if (name == "f32") return static_cast<float*>(nullptr);
  if (name == "f64") return static_cast<double*>(nullptr);
  if (name == "i8") return static_cast<std::int8_t*>(nullptr);
  if (name == "u8") return static_cast<std::uint8_t*>(nullptr);
  if (name == "i32") return static_cast<std::int32_t*>(nullptr);
  if (name == "i64") return static_cast<std::int64_t*>(nullptr);
  throw std::invalid_argument("unknown type " + name);
}

std::mt19937_64& generator() {
  static std::mt19937_64 generator(1);
  return generator;
}

template <class T>
void draw(T& element) {
  if constexpr (std::is_integral_v<T>) {
    element = static_cast<T>(generator()());
  } else {
    store(std::uniform_real_distribution<double>(-1, 1)(generator()), element);
  }
}

}  // namespace

std::int64_t product(std::span<const std::int64_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies{});
}

void check_value(std::int64_t i, double actual, double expected, double tolerance, double scale) {
  if (std::abs(actual - expected) <= tolerance * std::max(std::abs(expected), scale)) return;
  throw std::runtime_error("out[" + std::to_string(i) + "] is " + std::to_string(actual) +
                           ", but should be " + std::to_string(expected));
}

void check_sample(std::int64_t count, const Values& actual, const Values& expected,
                  double tolerance, double scale) {
  constexpr int kSamples = 32;
  std::uniform_int_distribution<std::int64_t> position(0, count - 1);
  for (int sample = 0; sample < kSamples; ++sample) {
    const std::int64_t i = position(generator());
    check_value(i, actual(i), expected(i), tolerance, scale);
  }
}

Array::Array(const std::string& type_name, const Shape& shape)
    : shape_(shape), elements_(null_of_type(type_name)), pages_(allocate_pages(bytes())) {
  // Drawing gigabytes is slow, so values repeat after a prime number of them.
  constexpr std::int64_t kPeriod = 1'000'003;
  const std::int64_t count = size();
  std::visit(
      [&]<class T>(T*& elements) {
        elements = static_cast<T*>(pages_.get());
        std::for_each_n(elements, std::min(count, kPeriod), draw<T>);
        for (std::int64_t i = kPeriod; i < count; i += kPeriod) {
          std::copy_n(elements, std::min(kPeriod, count - i), elements + i);
        }
      },
      elements_);
}

View Array::send_to(const Device& device) {
  return std::visit([&]<class T>(T*) { return send_as<T>(device, shape_); }, elements_);
}

void Array::fetch_from(const Device& device) { device.copy(pages_.get(), mirror_.get(), bytes()); }

void Array::refill(const Device& device, const std::function<void()>& call) {
  std::fill_n(data(), bytes(), std::byte{0xff});
  device.copy(mirror_.get(), pages_.get(), bytes());
  call();
  fetch_from(device);
}

std::int64_t Array::element_bytes() const {
  return std::visit([]<class T>(T*) { return std::int64_t{sizeof(T)}; }, elements_);
}

double Array::get(std::int64_t i) const {
  return std::visit([&](auto* elements) { return load(elements[i]); }, elements_);
}

void Array::set(std::int64_t i, double value) {
  std::visit([&](auto* elements) { store(value, elements[i]); }, elements_);
}

double Array::tolerance() const {
  if (std::visit([]<class T>(T*) { return std::is_integral_v<T>; }, elements_)) return 0;
  return element_bytes() == 2 ? 1e-2 : element_bytes() == 4 ? 1e-4 : 1e-12;
}

void Array::check(const Values& expected, double scale) const {
  check_first(size(), expected, scale);
}

void Array::check_first(std::int64_t count, const Values& expected, double scale) const {
  check_sample(count, [this](std::int64_t i) { return get(i); }, expected, tolerance(), scale);
}

}  // namespace sylvite::bench
