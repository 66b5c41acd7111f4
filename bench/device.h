// Where a trial runs. Its data is made and checked on the host, and this base class is the host.
#ifndef SYLVITE_BENCH_DEVICE_H_
#define SYLVITE_BENCH_DEVICE_H_

#include <sylvite/sylvite.hpp>

#include <cstddef>
#include <memory>

namespace sylvite::bench {

class Device {
 public:
  explicit Device(const sylvite_context_options& options)
      : context_(options), id_(options.device) {}
  virtual ~Device() = default;

  [[nodiscard]] const Context& context() const { return context_; }

  // The device's memory with the contents of `host`, and the way back.
  [[nodiscard]] virtual std::shared_ptr<void> mirror(std::shared_ptr<void> host,
                                                     std::size_t /*bytes*/) const {
    return host;
  }
  virtual void fetch(void* /*host*/, const void* /*mirror*/, std::size_t /*bytes*/) const {}

  template <class T>
  [[nodiscard]] View view(T* mirror, const Dims& shape) const {
    return View(mirror, shape).on(id_);
  }

 private:
  Context context_;
  sylvite_device id_;
};

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_DEVICE_H_
