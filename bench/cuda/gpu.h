// The first GPU, as the device of a trial. Everything goes to its default stream.
#ifndef SYLVITE_BENCH_CUDA_GPU_H_
#define SYLVITE_BENCH_CUDA_GPU_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "trial/device.h"

namespace sylvite::bench {

class Gpu : public Device {
 public:
  Gpu() : Device({.device = {SYLVITE_DEVICE_CUDA, 0}}) {}

  [[nodiscard]] std::shared_ptr<void> mirror(const std::shared_ptr<void>& host,
                                             std::size_t bytes) const override;
  void copy(void* to, const void* from, std::size_t bytes) const override;
  // Between two device events.
  double seconds(const std::function<void()>& call, std::int64_t count) const override;

  // In bytes read and written a second, far beyond the cache.
  [[nodiscard]] double copy_bandwidth() const;
};

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_CUDA_GPU_H_
