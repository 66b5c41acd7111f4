// The most that this machine can compute and move on a number of threads. The harnesses print it
// beside the workloads' rates.
#ifndef SYLVITE_BENCH_CEILINGS_H_
#define SYLVITE_BENCH_CEILINGS_H_

namespace sylvite::bench {

// In floating-point operations a second, on the widest vectors that are no wider than these.
double fma_peak_f32(int threads, int vector_bytes = 64);
double fma_peak_f64(int threads, int vector_bytes = 64);

// In bytes a second, beyond the cache. A copy counts what it reads and what it writes.
double read_bandwidth(int threads);
double copy_bandwidth(int threads);

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_CEILINGS_H_
