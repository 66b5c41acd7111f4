// The first GPU. Everything goes to its default stream.
#ifndef SYLVITE_BENCH_CUDA_GPU_H_
#define SYLVITE_BENCH_CUDA_GPU_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "device.h"

namespace sylvite::bench {

class Gpu : public Device {
 public:
  Gpu() : Device({.device = {SYLVITE_DEVICE_CUDA, 0}}) {}

  [[nodiscard]] std::shared_ptr<void> mirror(std::shared_ptr<void> host,
                                             std::size_t bytes) const override;
  void fetch(void* host, const void* mirror, std::size_t bytes) const override;
};

// The time between two device events, around `count` calls in a row.
double gpu_seconds(const std::function<void()>& call, std::int64_t count);

// In bytes read and written a second, far beyond the cache.
double gpu_copy_bandwidth();

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_CUDA_GPU_H_
