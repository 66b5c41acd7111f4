#include "array.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <stdexcept>

#include "pages.h"

namespace sylvite::bench {
namespace {

// The 16-bit conversions truncate and serve finite values only, which is all that inputs need.
// 2^112 is the distance between the exponent biases of f32 and f16.
double load(double value) { return value; }
double load(BFloat16 value) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(value) << 16);
}
double load(Float16 value) {
  const auto bits = static_cast<std::uint32_t>(value);
  return std::bit_cast<float>((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * 0x1p112;
}

void store(double value, double& element) { element = value; }
void store(double value, float& element) { element = static_cast<float>(value); }
void store(double value, BFloat16& element) {
  element = static_cast<BFloat16>(std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 16);
}
void store(double value, Float16& element) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value * 0x1p-112));
  element = static_cast<Float16>((bits >> 16 & 0x8000) | (bits >> 13 & 0x7fff));
}

std::variant<Float16*, BFloat16*, float*, double*> null_of_type(const std::string& name) {
  if (name == "f16") return static_cast<Float16*>(nullptr);
  if (name == "bf16") return static_cast<BFloat16*>(nullptr);
  if (name == "f32") return static_cast<float*>(nullptr);
  if (name == "f64") return static_cast<double*>(nullptr);
  throw std::invalid_argument("unknown type " + name);
}

std::mt19937_64& generator() {
  static std::mt19937_64 generator(1);
  return generator;
}

}  // namespace

std::int64_t product(std::span<const std::int64_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies{});
}

Array::Array(const std::string& type_name, const Shape& shape)
    : shape_(shape), elements_(null_of_type(type_name)), pages_(allocate_pages(bytes())) {
  // Drawing gigabytes is slow, so values repeat after a prime number of them.
  constexpr std::int64_t kPeriod = 1'000'003;
  const std::int64_t count = size();
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::visit(
      [&]<class T>(T*& elements) {
        elements = static_cast<T*>(pages_.get());
        for (std::int64_t i = 0; i < std::min(count, kPeriod); ++i) {
          store(uniform(generator()), elements[i]);
        }
        for (std::int64_t i = kPeriod; i < count; i += kPeriod) {
          std::copy_n(elements, std::min(kPeriod, count - i), elements + i);
        }
      },
      elements_);
}

View Array::send_to(const Device& device) {
  mirror_ = device.mirror(pages_, bytes());
  return std::visit(
      [&]<class T>(T*) { return device.view(static_cast<T*>(mirror_.get()), shape_); }, elements_);
}

void Array::fetch_from(const Device& device) { device.fetch(pages_.get(), mirror_.get(), bytes()); }

std::int64_t Array::element_bytes() const {
  return std::visit([]<class T>(T*) { return std::int64_t{sizeof(T)}; }, elements_);
}

double Array::get(std::int64_t i) const {
  return std::visit([&](auto* elements) { return load(elements[i]); }, elements_);
}

void Array::set(std::int64_t i, double value) {
  std::visit([&](auto* elements) { store(value, elements[i]); }, elements_);
}

void Array::check(const std::function<double(std::int64_t)>& expected) const {
  constexpr int kSamples = 32;
  const double tolerance = element_bytes() == 2 ? 1e-2 : element_bytes() == 4 ? 1e-4 : 1e-12;
  std::uniform_int_distribution<std::int64_t> position(0, size() - 1);
  for (int sample = 0; sample < kSamples; ++sample) {
    const std::int64_t i = position(generator());
    const double wanted = expected(i);
    if (std::abs(get(i) - wanted) <= tolerance * std::max(std::abs(wanted), 1.0)) continue;
    throw std::runtime_error("out[" + std::to_string(i) + "] is " + std::to_string(get(i)) +
                             ", but should be " + std::to_string(wanted));
  }
}

}  // namespace sylvite::bench
