// The last step of ./dev test: fails if a kernel that this machine can run was run by no test.
//
//   sylvite_check_coverage LOG [cuda] [huge]
//
// LOG is what recorder.cpp wrote, and the words say which tests ran. With `cuda`, only the CUDA
// kernels count. Those that only a huge tensor reaches count with `huge`, and all others without.
#include <algorithm>
#include <fstream>
#include <iostream>
#include <iterator>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "harness/backend.h"

namespace sylvite_test {
namespace {

#define KERNEL(name) #name,
const std::vector<std::string_view> kKernels = {
#include "kernels.inc"
};

// A name ends with its target, but those that call the CPU's BLAS also need that library.
const Backend& backend_of(std::string_view kernel) {
  if (kernel.find("_cblas_") != std::string_view::npos) return kCblas;
  for (const Backend* backend : {&kAvx2, &kAvx512, &kAvx512Vnni, &kAvx512Dot, &kNeonDot, &kCuda}) {
    if (kernel.ends_with(backend->name)) return *backend;
  }
  return kBaseline;
}

// On CUDA, one stages an f16 scan whose strides pass 2^31, and the others sum the sums of a scan
// that has over a thousand tiles.
bool needs_huge_tensor(std::string_view kernel) {
  return kernel.ends_with("_cuda") && (kernel.starts_with("convert_saturates_") ||
                                       kernel.find("_totals_1024x1_") != std::string_view::npos);
}

bool every_kernel_ran(const Backend& backend, bool huge, const std::set<std::string>& ran) {
  std::vector<std::string> kernels;
  for (const std::string_view kernel : kKernels) {
    if (&backend_of(kernel) == &backend && needs_huge_tensor(kernel) == huge) {
      kernels.emplace_back(kernel);
    }
  }
  if (kernels.empty()) return true;

  std::cout << backend.name << ": ";
  if (const auto reason = why_unavailable(backend)) {
    std::cout << kernels.size() << " kernels are not checked: " << *reason << '\n';
    return true;
  }
  const std::size_t all = kernels.size();
  std::erase_if(kernels, [&](const std::string& kernel) { return ran.contains(kernel); });
  std::cout << all - kernels.size() << " of " << all << " kernels ran\n";
  for (const std::string& kernel : kernels) std::cout << "  No test runs " << kernel << '\n';
  return kernels.empty();
}

}  // namespace
}  // namespace sylvite_test

int main(int argc, char** argv) {
  using namespace sylvite_test;
  std::ifstream log(argc > 1 ? argv[1] : "");
  std::set<std::string> words(argv + std::min(argc, 2), argv + argc);
  const bool only_cuda = words.erase("cuda") != 0;
  const bool huge = words.erase("huge") != 0;
  if (!log || !words.empty()) {
    std::cerr << "usage: sylvite_check_coverage LOG [cuda] [huge], where LOG is a file\n";
    return 2;
  }
  const std::set<std::string> ran(std::istream_iterator<std::string>(log), {});

  bool complete = true;
  for (const Backend* backend :
       {&kBaseline, &kAvx2, &kAvx512, &kAvx512Vnni, &kAvx512Dot, &kNeonDot, &kCblas, &kCuda}) {
    if (!only_cuda || backend == &kCuda) complete &= every_kernel_ran(*backend, huge, ran);
  }
  return complete ? 0 : 1;
}
