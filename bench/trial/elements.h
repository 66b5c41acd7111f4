// An array's elements, of any real type, as the doubles that inputs and references are written in.
#ifndef SYLVITE_BENCH_TRIAL_ELEMENTS_H_
#define SYLVITE_BENCH_TRIAL_ELEMENTS_H_

#include <sylvite/sylvite.hpp>

#include <bit>
#include <cstdint>

namespace sylvite::bench {

template <class T>
double load(T value) {
  return static_cast<double>(value);
}
template <class T>
void store(double value, T& element) {
  element = static_cast<T>(value);
}

// The 16-bit conversions truncate and serve finite values only, which is all that inputs need.
// 2^112 is the distance between the exponent biases of f32 and f16.
inline double load(BFloat16 value) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(value) << 16);
}
inline double load(Float16 value) {
  const auto bits = static_cast<std::uint32_t>(value);
  return std::bit_cast<float>((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * 0x1p112;
}
inline void store(double value, BFloat16& element) {
  element = static_cast<BFloat16>(std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 16);
}
inline void store(double value, Float16& element) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value * 0x1p-112));
  element = static_cast<Float16>((bits >> 16 & 0x8000) | (bits >> 13 & 0x7fff));
}

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_TRIAL_ELEMENTS_H_
