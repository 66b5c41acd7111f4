// The Google Benchmark suite: every line of workloads.txt, then the machine's ceilings.
// Takes --threads=N besides Google Benchmark's own flags.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <charconv>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>

#include "ceilings.h"
#include "trial/device.h"
#include "trial/trial.h"
#include "trial/workload.h"

namespace sylvite::bench {
namespace {

int parse_threads(std::string_view argument) {
  constexpr std::string_view kFlag = "--threads=";
  int threads = 0;
  if (argument.starts_with(kFlag)) {
    const auto [end, error] =
        std::from_chars(argument.begin() + kFlag.size(), argument.end(), threads);
    if (end == argument.end() && threads > 0) return threads;
  }
  throw std::invalid_argument(
      "expected --threads=N with N above 0, or a flag that --help lists, "
      "but got " +
      std::string(argument));
}

class Suite {
 public:
  explicit Suite(int threads) : threads_(threads), cpu_({.threads = threads}) {}

  void add(const Workload& workload) {
    const auto run = [this, workload](benchmark::State& state) { time(state, workload); };
    benchmark::RegisterBenchmark(workload.name().c_str(), run)
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }

  void add_ceiling(const char* name, const char* unit, double (*measure)(int threads)) const {
    const auto run = [=, threads = threads_](benchmark::State& state) {
      while (state.KeepRunning()) state.counters[unit] = measure(threads);
    };
    benchmark::RegisterBenchmark(name, run)->Iterations(1)->Unit(benchmark::kMillisecond);
  }

 private:
  void time(benchmark::State& state, const Workload& workload) {
    Trial& trial = trials_.prepare(workload);
    while (state.KeepRunning()) trial.take_turn();
    state.counters[trial.work.unit] = {static_cast<double>(trial.work.amount),
                                       benchmark::Counter::kIsIterationInvariantRate};
    state.SetLabel(cpu_.context().last_kernel());
  }

  int threads_;
  Device cpu_;
  Trials trials_{cpu_};
};

}  // namespace
}  // namespace sylvite::bench

int main(int argc, char** argv) try {
  using namespace sylvite::bench;
  benchmark::Initialize(&argc, argv);
  int threads = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  for (int i = 1; i < argc; ++i) threads = parse_threads(argv[i]);
  benchmark::AddCustomContext("threads", std::to_string(threads));

  Suite suite(threads);
  for (const Workload& workload : all_workloads()) suite.add(workload);
  suite.add_ceiling("ceiling/fma/f32", "FLOP/s", [](int n) { return fma_peak_f32(n); });
  suite.add_ceiling("ceiling/fma/f64", "FLOP/s", [](int n) { return fma_peak_f64(n); });
  suite.add_ceiling("ceiling/read", "bytes/s", read_bandwidth);
  suite.add_ceiling("ceiling/copy", "bytes/s", copy_bandwidth);
  const bool matched = benchmark::RunSpecifiedBenchmarks() > 0;
  benchmark::Shutdown();
  return matched ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "sylvite_bench: " << error.what() << '\n';
  return 1;
}
