// A row-major array of any real type, read and written as doubles.
#ifndef SYLVITE_BENCH_ARRAY_H_
#define SYLVITE_BENCH_ARRAY_H_

#include <sylvite/sylvite.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>

#include "device.h"
#include "workload.h"

namespace sylvite::bench {

using Values = std::function<double(std::int64_t i)>;

std::int64_t product(std::span<const std::int64_t> sizes);

// Throws unless element i is close to what is expected. The tolerance is relative to the expected
// value, or to `scale` if that is larger.
void check_value(std::int64_t i, double actual, double expected, double tolerance, double scale);

// The same for a random sample of the first `count` values.
void check_sample(std::int64_t count, const Values& actual, const Values& expected,
                  double tolerance, double scale = 1);

class Array {
 public:
  using Elements = std::variant<Float16*, BFloat16*, float*, double*, std::int8_t*, std::uint8_t*,
                                std::int32_t*, std::int64_t*>;

  // Filled with floats that are uniform in [-1, 1), or with integers of any value.
  Array(const std::string& type_name, const Shape& shape);

  // Gives the device the array as it is now. The view lasts as long as the array.
  [[nodiscard]] View send_to(const Device& device);
  // The same, with the bytes taken as another type and shape.
  template <class T>
  [[nodiscard]] View send_as(const Device& device, const Shape& shape) {
    mirror_ = device.mirror(pages_, bytes());
    return device.view(static_cast<T*>(mirror_.get()), shape);
  }
  void fetch_from(const Device& device);
  // Fetches what `call` writes. Whatever it leaves out is NaN, or -1.
  void refill(const Device& device, const std::function<void()>& call);

  [[nodiscard]] std::int64_t size() const { return product(shape_); }
  [[nodiscard]] std::int64_t element_bytes() const;
  [[nodiscard]] std::int64_t bytes() const { return size() * element_bytes(); }
  [[nodiscard]] std::byte* data() const { return static_cast<std::byte*>(pages_.get()); }

  [[nodiscard]] double get(std::int64_t i) const;
  void set(std::int64_t i, double value);

  // check_sample, to the tolerance of this array's type.
  [[nodiscard]] double tolerance() const;
  void check(const Values& expected, double scale = 1) const;
  void check_first(std::int64_t count, const Values& expected, double scale = 1) const;

 private:
  Shape shape_;
  Elements elements_;
  std::shared_ptr<void> pages_;
  std::shared_ptr<void> mirror_;
};

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_ARRAY_H_
