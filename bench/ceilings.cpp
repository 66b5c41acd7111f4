#include "ceilings.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <thread>
#include <vector>

#include "trial/pages.h"

namespace sylvite::bench {
namespace {

constexpr int kPasses = 7;
constexpr std::size_t kMemoryBytes = std::size_t{512} << 20;

// Enough independent chains to hide an FMA's latency, and few enough for 16 registers.
constexpr int kChains = 12;
constexpr int kSteps = 10'000'000;

// The best of several passes, since a disturbance can only lower a rate. Each thread runs
// `work(thread)`, which returns how much it did.
double best_rate(int threads, const std::function<double(int)>& work) {
  double best = 0;
  for (int pass = 0; pass < kPasses; ++pass) {
    std::vector<double> amounts(threads);
    std::vector<std::thread> team;
    team.reserve(threads);
    const auto start = std::chrono::steady_clock::now();
    for (int t = 0; t < threads; ++t) team.emplace_back([&, t] { amounts[t] = work(t); });
    double total = 0;
    for (int t = 0; t < threads; ++t) {
      team[t].join();
      total += amounts[t];
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::max(best, total / elapsed.count());
  }
  return best;
}

template <class T, int kBytes>
struct Simd {
  using Vector [[gnu::vector_size(kBytes)]] = T;
};

template <class T>
struct MultiplyAdd {
  template <int kBytes>
  [[gnu::always_inline]] double run() const {
    using Vector = typename Simd<T, kBytes>::Vector;
    const volatile T opaque = 0.5;
    const Vector half = Vector{} + opaque;
    Vector chains[kChains];
    for (Vector& chain : chains) chain = Vector{} + opaque;
    for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll kChains
      for (Vector& chain : chains) chain = chain * half + half;
    }
    [[maybe_unused]] volatile Vector sink;
    for (const Vector& chain : chains) sink = chain;
    return 2.0 * kSteps * kChains * kBytes / sizeof(T);
  }
};

struct Read {
  const std::byte* memory;
  std::size_t bytes;

  // Several streams at once keep more cache misses in flight than one does.
  template <int kBytes>
  [[gnu::always_inline]] double run() const {
    using Vector = typename Simd<std::uint64_t, kBytes>::Vector;
    constexpr int kStreams = 4;
    const auto* vectors = reinterpret_cast<const Vector*>(memory);
    const std::size_t length = bytes / kBytes / kStreams;
    Vector sum = {};
    for (std::size_t i = 0; i < length; ++i) {
#pragma GCC unroll kStreams
      for (int stream = 0; stream < kStreams; ++stream) sum += vectors[stream * length + i];
    }
    [[maybe_unused]] const volatile Vector sink = sum;
    return static_cast<double>(bytes);
  }
};

template <class Loop>
[[gnu::target("avx512f")]] double on_avx512(const Loop& loop) {
  return loop.template run<64>();
}

template <class Loop>
[[gnu::target("avx2,fma")]] double on_avx2(const Loop& loop) {
  return loop.template run<32>();
}

template <class Loop>
double on_widest_vectors(const Loop& loop, int most_bytes = 64) {
  if (most_bytes >= 64 && __builtin_cpu_supports("avx512f")) return on_avx512(loop);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return on_avx2(loop);
  return loop.template run<16>();
}

// Gives each thread its own part of a buffer far larger than the cache.
double bandwidth(int threads, double (*work)(std::byte* part, std::size_t bytes)) {
  constexpr std::size_t kPage = 4096;
  const Pages memory = allocate_pages(kMemoryBytes);
  std::memset(memory.get(), 1, kMemoryBytes);
  const std::size_t part = kMemoryBytes / threads / kPage * kPage;
  return best_rate(threads, [&](int thread) { return work(memory.get() + thread * part, part); });
}

}  // namespace

double fma_peak_f32(int threads, int vector_bytes) {
  return best_rate(threads,
                   [=](int) { return on_widest_vectors(MultiplyAdd<float>{}, vector_bytes); });
}

double fma_peak_f64(int threads, int vector_bytes) {
  return best_rate(threads,
                   [=](int) { return on_widest_vectors(MultiplyAdd<double>{}, vector_bytes); });
}

double read_bandwidth(int threads) {
  return bandwidth(threads, [](std::byte* part, std::size_t bytes) {
    return on_widest_vectors(Read{part, bytes});
  });
}

double copy_bandwidth(int threads) {
  return bandwidth(threads, [](std::byte* part, std::size_t bytes) {
    std::memcpy(part, part + bytes / 2, bytes / 2);
    return static_cast<double>(bytes);
  });
}

}  // namespace sylvite::bench
