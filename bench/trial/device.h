// Where a trial runs. Its data is made and checked on the host, and this base class is the host.
#ifndef SYLVITE_BENCH_TRIAL_DEVICE_H_
#define SYLVITE_BENCH_TRIAL_DEVICE_H_

#include <sylvite/sylvite.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

namespace sylvite::bench {

class Device {
 public:
  explicit Device(const sylvite_context_options& options) : context_(options), id_(options.device) {
    if (!is_cuda())
      id_.type = SYLVITE_DEVICE_CPU;  // Sylvite takes 0 for that, but PyTorch does not.
  }
  virtual ~Device() = default;

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] bool is_cuda() const { return id_.type == SYLVITE_DEVICE_CUDA; }

  // The device's memory that stands for `host`, and a copy from either to the other.
  [[nodiscard]] virtual std::shared_ptr<void> mirror(const std::shared_ptr<void>& host,
                                                     std::size_t /*bytes*/) const {
    return host;
  }
  virtual void copy(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) const {}

  // For `count` calls in a row.
  virtual double seconds(const std::function<void()>& call, std::int64_t count) const {
    const auto start = std::chrono::steady_clock::now();
    for (std::int64_t i = 0; i < count; ++i) call();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  template <class T>
  [[nodiscard]] View view(T* mirror, const Dims& shape,
                          const std::optional<Dims>& strides = {}) const {
    return View(mirror, shape, strides).on(id_);
  }

 private:
  Context context_;
  sylvite_device id_;
};

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_TRIAL_DEVICE_H_
