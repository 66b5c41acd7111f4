// Checks and times tuning candidates beside the default, for tools/tuning/processes.py.
//
// Its arguments are a line like those of workloads.txt, the threads, and a SYLVITE_ISA_ value. It
// then reads requests, each a number of rounds and a candidate's library. It answers the arguments
// and each request with a line: `error` and a message, or `ok`, a kernel's name and some numbers.
#include "driver.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "runtime/dispatch/isa.h"
#include "runtime/dispatch/tuned_kernel.h"
#include "trial/trial.h"

namespace {

using TunedKernels = std::span<const sylvite::runtime::TunedKernel>;
TunedKernels in_force;

}  // namespace

void sylvite::runtime::list_tuned_kernels(TunedKernels& kernels) { kernels = in_force; }

namespace sylvite::bench {
namespace {

TunedKernels load(const std::string& path) {
  void* const library = dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());  // NOLINT(concurrency-mt-unsafe)
  TunedKernels kernels;
  using List = decltype(&runtime::list_tuned_kernels);
  reinterpret_cast<List>(dlsym(library, "list_tuned_kernels"))(kernels);
  return kernels;
}

class Driver {
 public:
  Driver(const Workload& workload, const sylvite_context_options& options)
      : device_(open_device(options)), trial_(workload, *device_) {
    const Array& result = trial_.outputs().front().array;
    expected_.resize(result.size());
    for (std::int64_t i = 0; i < result.size(); ++i) expected_[i] = result.get(i);
  }

  [[nodiscard]] std::string kernel() const { return std::string(device_->context().last_kernel()); }

  // The reference is too slow for more than a sample, so it judges only where the candidate is not
  // close to the default.
  void check(TunedKernels candidate) {
    in_force = candidate;
    trial_.check();
    if (kernel() != candidate.front().name) throw std::runtime_error("does not suit this call");
    const Trial::Output& output = trial_.outputs().front();
    const double tolerance = output.array.tolerance();
    for (std::int64_t i = 0; i < std::ssize(expected_); ++i) {
      const double actual = output.array.get(i);
      if (is_close(actual, expected_[i], tolerance)) continue;
      check_value(i, actual, output.reference(i), tolerance);
    }
  }

  // For one call, in a burst that is long enough for the clock and the caches.
  double seconds(TunedKernels kernels) {
    constexpr double kBurstSeconds = 0.008;
    in_force = kernels;
    const auto call = [this] { trial_.take_turn(); };
    const double first = device_->seconds(call, 1);
    if (first > 10 * kBurstSeconds) return first;
    const auto calls = static_cast<std::int64_t>(std::ceil(kBurstSeconds / first));
    return device_->seconds(call, calls) / static_cast<double>(calls);
  }

  // The default's and the candidate's seconds in each round.
  std::string rounds(TunedKernels candidate, int count) {
    constexpr double kHopeless = 4;
    std::ostringstream times;
    for (int round = 0; round < count; ++round) {
      double own = round % 2 == 0 ? seconds(candidate) : 0;
      const double usual = seconds({});
      if (round % 2 != 0) own = seconds(candidate);
      times << ' ' << usual << ' ' << own;
      if (round > 0 && own > kHopeless * usual) break;
    }
    return times.str();
  }

 private:
  std::unique_ptr<Device> device_;
  Trial trial_;
  std::vector<double> expected_;
};

void report(const std::exception& error) {
  std::string message = error.what();
  std::ranges::replace(message, '\n', ' ');
  std::cout << "error " << message << std::endl;
}

void serve(const Workload& workload, int threads, int isa) {
  Driver driver(workload, {.threads = threads, .isa = isa});
  // In the order of the runtime's Isa.
  constexpr std::array kNames = {"baseline", "avx2", "avx512", "avx512_vnni", "avx512_dot"};
  const auto chosen = static_cast<int>(runtime::tuned_as(runtime::choose_isa(isa)));
  std::cout << "ok " << driver.kernel() << ' ' << kNames.at(chosen) << ' ' << driver.seconds({})
            << std::endl;
  int rounds = 0;
  for (std::string path; std::cin >> rounds >> std::ws && std::getline(std::cin, path);) {
    try {
      const TunedKernels candidate = load(path);
      driver.check(candidate);
      const std::string times = driver.rounds(candidate, rounds);
      std::cout << "ok " << candidate.front().name << times << std::endl;
    } catch (const std::exception& error) {
      report(error);
    }
  }
}

}  // namespace
}  // namespace sylvite::bench

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("expected a workload, threads and an instruction set");
  sylvite::bench::serve(sylvite::bench::Workload(argv[1]), std::stoi(argv[2]), std::stoi(argv[3]));
} catch (const std::exception& error) {
  sylvite::bench::report(error);
  return 1;
}
