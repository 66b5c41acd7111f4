// Between logcumsumexp's checks and the scan's drivers: the library's own kernels, and the
// gradient.
#pragma once

#include "protocol/logcumsumexp.h"
#include "runtime/scan/scan_cpu.h"
#include "runtime/scan/scan_cuda.h"
#include "runtime/scan/scan_problem.h"
#include "tables/blocked_scan.h"
#include "tables/blocked_scan_sums.h"
#include "tables/scan.h"
#include "tables/scan_sums.h"

namespace sylvite::runtime {

inline constexpr ScanTables kCpuScans{scan_kernels, scan_sums_kernels};
inline constexpr ScanTables kCudaScans{blocked_scan_kernels, blocked_scan_sums_kernels};

// Each of these returns the name of its main kernel.
template <int N>
const char* run_scan(Worker& worker, const ScanProblem<N>& problem) {
  return worker.on_cuda() ? scan_cuda(worker, kCudaScans, problem)
                          : scan_cpu(worker, kCpuScans, problem);
}

// On the fast path, as far as it can take the problem.
const char* real_scan_cpu(Worker& leader, const ScanProblemOf<protocol::kRealScan>& p);

// The operands are x and the incoming gradient, and the output is dx.
const char* logcumsumexp_backward(Worker& leader, const ScanProblemOf<protocol::kSharesScan>& p);

}  // namespace sylvite::runtime
