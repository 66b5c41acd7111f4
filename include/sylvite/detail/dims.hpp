// A part of sylvite.hpp: errors, element types and sizes.
#ifndef SYLVITE_DETAIL_DIMS_HPP_
#define SYLVITE_DETAIL_DIMS_HPP_

#include <sylvite/sylvite.h>

#include <algorithm>
#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace sylvite {

class Error : public std::runtime_error {
 public:
  Error(sylvite_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  [[nodiscard]] sylvite_status status() const { return status_; }

 private:
  sylvite_status status_;
};

// The bits of a 16-bit float.
enum class Float16 : std::uint16_t {};
enum class BFloat16 : std::uint16_t {};

// Nothing in this namespace is part of the API.
namespace detail {

inline void check(sylvite_status status) {
  if (status != SYLVITE_OK) throw Error(status, sylvite_last_error());
}

// The compiler's own 16-bit floats, where it has them.
template <class T>
inline constexpr bool is_f16 = false;
template <class T>
inline constexpr bool is_bf16 = false;
#ifdef __ARM_FP16_FORMAT_IEEE
template <>
inline constexpr bool is_f16<__fp16> = true;
#endif
// On Arm, GCC 12 has this type in C alone.
#if defined(__FLT16_MAX__) && (!defined(__aarch64__) || defined(__clang__) || __GNUC__ >= 13)
template <>
inline constexpr bool is_f16<_Float16> = true;
#endif
#ifdef __BFLT16_MAX__
template <>
inline constexpr bool is_bf16<__bf16> = true;
#endif

// One of a braced list of sizes, which may be of different integer types.
struct Size {
  template <class T, class = std::enable_if_t<std::is_convertible_v<T, std::int64_t> &&
                                              !std::is_floating_point_v<T>>>
  constexpr Size(const T& size) : value(static_cast<std::int64_t>(size)) {}
  explicit constexpr operator std::int64_t() const { return value; }

  std::int64_t value;
};

}  // namespace detail

// Specialise this to pass arrays of your own element type.
template <class T>
inline constexpr sylvite_dtype dtype_of = [] {
  static_assert(std::is_arithmetic_v<T> || detail::is_f16<T> || detail::is_bf16<T>,
                "specialise sylvite::dtype_of for this type");
  constexpr int integer = std::is_signed_v<T> ? SYLVITE_INT : SYLVITE_UINT;
  constexpr int real = detail::is_bf16<T> ? SYLVITE_BFLOAT : SYLVITE_FLOAT;
  return sylvite_dtype{std::is_integral_v<T> ? integer : real, 8 * sizeof(T), 1};
}();
template <>
inline constexpr sylvite_dtype dtype_of<bool> = {6, 8, 1};  // DLPack's. No operator takes it.
template <>
inline constexpr sylvite_dtype dtype_of<Float16> = {SYLVITE_FLOAT, 16, 1};
template <>
inline constexpr sylvite_dtype dtype_of<BFloat16> = {SYLVITE_BFLOAT, 16, 1};
template <class T>
inline constexpr sylvite_dtype dtype_of<std::complex<T>> = {SYLVITE_COMPLEX, 16 * sizeof(T), 1};

// Sizes or strides, from a braced list or a container.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<detail::Size> values) { assign(values); }
  template <class Range, class = decltype(std::size(std::declval<const Range&>()))>
  Dims(const Range& values) {
    assign(values);
  }
  Dims(const sylvite_shape& shape) {
    for (int d = 0; d < shape.ndim; ++d) values_.at(size_++) = shape.sizes[d];
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const std::int64_t* begin() const { return values_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return values_.data() + size_; }

  [[nodiscard]] std::int64_t operator[](std::size_t d) const {
    if (d >= size_) {
      throw Error(SYLVITE_INVALID_ARGUMENT, "Dims: there is no dimension " + std::to_string(d) +
                                                " in rank " + std::to_string(size_));
    }
    return values_[d];
  }
  // Of sizes: how many elements they make.
  [[nodiscard]] std::size_t count() const {
    std::size_t product = 1;
    for (const std::int64_t each : *this) product *= static_cast<std::size_t>(each);
    return product;
  }

  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }
  friend bool operator!=(const Dims& a, const Dims& b) { return !(a == b); }

 private:
  friend class View;

  Dims(const std::int64_t* first, std::int32_t rank, std::nullptr_t /*unlike_a_list*/) {
    check_rank(static_cast<std::size_t>(rank));
    size_ = static_cast<std::size_t>(rank);
    std::copy_n(first, size_, values_.begin());
  }

  static void check_rank(std::size_t rank) {
    if (rank > SYLVITE_MAX_RANK) {
      throw Error(SYLVITE_UNSUPPORTED,
                  "View: rank is " + std::to_string(rank) + ", but the limit is 16");
    }
  }

  template <class Range>
  void assign(const Range& values) {
    check_rank(std::size(values));
    for (const auto value : values) values_[size_++] = static_cast<std::int64_t>(value);
  }

  std::array<std::int64_t, SYLVITE_MAX_RANK> values_{};
  std::size_t size_ = 0;
};

// What a shape function reports for one output.
struct TensorShape {
  TensorShape(const sylvite_shape& reported) : shape(reported), dtype(reported.dtype) {}

  Dims shape;
  sylvite_dtype dtype;
};

}  // namespace sylvite

#endif  // SYLVITE_DETAIL_DIMS_HPP_
