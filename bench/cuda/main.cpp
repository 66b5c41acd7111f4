// The Google Benchmark suite on the first GPU, over a file of lines like those of workloads.txt.
#include <benchmark/benchmark.h>

#include <cmath>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "gpu.h"
#include "trial/trial.h"
#include "trial/workload.h"

namespace sylvite::bench {
namespace {

class Suite {
 public:
  [[nodiscard]] bool passed() const { return passed_; }

  void check(const std::vector<Workload>& workloads) {
    for (const Workload& workload : workloads) {
      if (!prepare(workload)) continue;
      std::cout << workload.name() << ": correct, by " << gpu_.context().last_kernel() << std::endl;
    }
  }

  void check_and_time(const std::vector<Workload>& workloads) {
    const double ceiling = gpu_.copy_bandwidth();
    benchmark::AddCustomContext("GPU copy GB/s", std::to_string(std::lround(ceiling / 1e9)));
    for (const Workload& workload : workloads) {
      const auto run = [=, this](benchmark::State& state) { time(state, workload, ceiling); };
      benchmark::RegisterBenchmark(workload.name().c_str(), run)
          ->UseManualTime()
          ->Unit(benchmark::kMicrosecond);
    }
    if (benchmark::RunSpecifiedBenchmarks() == 0) passed_ = false;
  }

 private:
  // Null after a failure, which does not stop the other workloads.
  Trial* prepare(const Workload& workload) try {
    return &trials_.prepare(workload);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    passed_ = false;
    return nullptr;
  }

  void time(benchmark::State& state, const Workload& workload, double copy_bandwidth) {
    Trial* trial = prepare(workload);
    if (!trial) return state.SkipWithError("failed its check");

    // One burst, so that each launch overlaps the call before it.
    const auto calls = state.max_iterations;
    double seconds = 0;
    while (state.KeepRunningBatch(calls)) {
      seconds = gpu_.seconds([trial] { trial->take_turn(); }, calls);
      state.SetIterationTime(seconds);
    }
    const double bandwidth = static_cast<double>(trial->work.traffic * calls) / seconds;
    state.counters["percent_of_copy"] = std::round(100 * bandwidth / copy_bandwidth);
    state.counters[trial->work.unit] = {static_cast<double>(trial->work.amount),
                                        benchmark::Counter::kIsIterationInvariantRate};
    state.SetLabel(gpu_.context().last_kernel());
  }

  Gpu gpu_;
  Trials trials_{gpu_};
  bool passed_ = true;
};

}  // namespace
}  // namespace sylvite::bench

int main(int argc, char** argv) try {
  using namespace sylvite::bench;
  benchmark::Initialize(&argc, argv);
  std::ifstream file(argc == 2 ? argv[1] : "");
  const std::vector<Workload> workloads = read_workloads(file);
  if (workloads.empty()) {
    throw std::invalid_argument("expected a file of workloads, and flags that --help lists");
  }

  Suite suite;
  if (std::getenv("CUDA_SIM")) {  // A simulator's times mean nothing.
    suite.check(workloads);
  } else {
    suite.check_and_time(workloads);
  }
  benchmark::Shutdown();
  return suite.passed() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "sylvite_cuda_bench: " << error.what() << '\n';
  return 1;
}
