// A trial's tensor. It is checked on the host, as doubles, and called with on the device. Most are
// a pattern that repeats, which the device copies out for itself, so the host never holds them
// whole.
#ifndef SYLVITE_BENCH_TRIAL_ARRAY_H_
#define SYLVITE_BENCH_TRIAL_ARRAY_H_

#include <sylvite/sylvite.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <variant>

#include "trial/device.h"
#include "trial/workload.h"

namespace sylvite::bench {

std::int64_t product(std::span<const std::int64_t> sizes);

// `transposed` swaps the last two strides. `sliced` takes each row from inside a longer one, and
// `stepped` every other element of one. `expanded` has one element, as the gradient of a sum has.
enum class Layout : std::uint8_t { row_major, transposed, sliced, stepped, expanded };

// Copies share their elements, so a lambda can take an array by value.
class Array {
 public:
  using Elements = std::variant<Float16*, BFloat16*, float*, double*, std::int8_t*, std::uint8_t*,
                                std::int32_t*, std::int64_t*>;

  // A complex array is row-major, and counts and indexes each number as its two parts.
  Array(const Device& device, const std::string& type_name, const Shape& shape,
        Layout layout = Layout::row_major);

  // Floats are uniform in [-1, 1), and integers have any value.
  void fill_randomly(std::uint64_t seed) const;
  // Makes every element NaN, or -1, so that one which a call leaves out is noticed.
  void spoil() const;
  void send() const;
  void fetch() const;

  // Of the device's copy. The second is one row of a row-major matrix of T.
  [[nodiscard]] const View& view() const { return view_; }
  template <class T>
  [[nodiscard]] View row_view(std::int64_t row) const {
    return device_->view(static_cast<T*>(mirror_.get()) + row * shape_.back(), {shape_.back()});
  }

  [[nodiscard]] const std::string& type_name() const { return type_name_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] std::int64_t element_bytes() const;
  [[nodiscard]] std::int64_t bytes() const { return size() * element_bytes(); }
  [[nodiscard]] double tolerance() const;

  // The host's copy. `i` counts in row-major order, whatever the layout.
  [[nodiscard]] double get(std::int64_t i) const;
  void set(std::int64_t i, double value) const;
  template <class T>
  [[nodiscard]] std::span<T> memory() const {
    write_out_pattern();
    return {static_cast<T*>(pages_.get()), stored_bytes() / sizeof(T)};
  }
  [[nodiscard]] bool is(const Array& other) const { return pages_ == other.pages_; }

 private:
  [[nodiscard]] std::size_t stored_bytes() const;
  [[nodiscard]] std::int64_t place_of(std::int64_t i) const;
  [[nodiscard]] View make_view() const;
  void repeat_first(std::int64_t elements) const;
  void write_out_pattern() const;

  const Device* device_;
  std::string type_name_;
  Shape shape_;
  Layout layout_;
  Elements elements_;
  std::shared_ptr<void> pages_;
  std::shared_ptr<void> mirror_;
  View view_;
  // Above 0, the host holds only this many elements, and the rest repeat them.
  std::shared_ptr<std::int64_t> period_ = std::make_shared<std::int64_t>();
};

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_TRIAL_ARRAY_H_
