// A row-major array of any float type, read and written as doubles.
#ifndef SYLVITE_BENCH_ARRAY_H_
#define SYLVITE_BENCH_ARRAY_H_

#include <sylvite/sylvite.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>

#include "device.h"
#include "workload.h"

namespace sylvite::bench {

std::int64_t product(std::span<const std::int64_t> sizes);

class Array {
 public:
  // Filled with values that are uniform in [-1, 1).
  Array(const std::string& type_name, const Shape& shape);

  // Gives the device the array as it is now. The view lasts as long as the array.
  [[nodiscard]] View send_to(const Device& device);
  void fetch_from(const Device& device);

  [[nodiscard]] std::int64_t size() const { return product(shape_); }
  [[nodiscard]] std::int64_t element_bytes() const;
  [[nodiscard]] std::int64_t bytes() const { return size() * element_bytes(); }

  [[nodiscard]] double get(std::int64_t i) const;
  void set(std::int64_t i, double value);

  // Throws unless a random sample of elements is close to `expected(i)`.
  void check(const std::function<double(std::int64_t)>& expected) const;

 private:
  Shape shape_;
  std::variant<Float16*, BFloat16*, float*, double*> elements_;
  std::shared_ptr<void> pages_;
  std::shared_ptr<void> mirror_;
};

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_ARRAY_H_
