#include "gpu.h"

#include <cuda_runtime_api.h>

#include <stdexcept>

namespace sylvite::bench {
namespace {

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

std::shared_ptr<void> allocate(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
}

std::shared_ptr<CUevent_st> make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event));
  return {event, cudaEventDestroy};
}

}  // namespace

std::shared_ptr<void> Gpu::mirror(const std::shared_ptr<void>& /*host*/, std::size_t bytes) const {
  return allocate(bytes);
}

void Gpu::copy(void* to, const void* from, std::size_t bytes) const {
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
}

double Gpu::seconds(const std::function<void()>& call, std::int64_t count) const {
  const auto start = make_event();
  const auto end = make_event();
  check(cudaEventRecord(start.get()));
  for (std::int64_t i = 0; i < count; ++i) call();
  check(cudaEventRecord(end.get()));
  check(cudaEventSynchronize(end.get()));
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()));
  return milliseconds / 1e3;
}

double Gpu::copy_bandwidth() const {
  constexpr std::size_t kBytes = std::size_t{1} << 30;
  constexpr int kCopies = 16;
  const auto source = allocate(kBytes);
  const auto sink = allocate(kBytes);
  const auto copy_once = [&] {
    check(cudaMemcpyAsync(sink.get(), source.get(), kBytes, cudaMemcpyDeviceToDevice));
  };
  seconds(copy_once, kCopies);  // Wakes the clocks.
  return 2.0 * kBytes * kCopies / seconds(copy_once, kCopies);
}

}  // namespace sylvite::bench
