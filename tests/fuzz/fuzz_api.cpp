// libFuzzer's bytes choose a backend, a thread count and one call of the C API, which may be
// with a damaged packed weight.
#include <cstdlib>
#include <iostream>
#include <vector>

#include "harness/calls/random_calls.h"
#include "harness/calls/wild_calls.h"
#include "harness/host_allocator.h"
#include "linear/packed_calls.h"

namespace sylvite_test {
namespace {

std::vector<Backend> available_backends() {
  std::vector<Backend> backends(kMatmulBackends.begin(), kMatmulBackends.end());
  std::erase_if(backends, [](const Backend& each) { return why_unavailable(each).has_value(); });
  return backends;
}

testing::AssertionResult any_call(Random& random) {
  if (random.chance(0.3))
    return make_wild_call(any_kind(random), random).agrees_with_shape_function;

  static const std::vector<Backend> backends = available_backends();
  const Backend backend = random.pick(backends);
  // A new context's scratch is no larger than the call needs, and is fenced too.
  HostAllocator allocator(backend.device);
  sylvite_context_options options = allocator.options(random.pick(std::array{1, 2, 7, 64}));
  options.parallel_for = last_task_first;
  if (!is_cuda(backend.device) && random.chance(0.15)) {
    const auto check = random.chance(0.3) ? check_any_packed_linear : check_damaged_packed_linear;
    return check(random, Context(backend, options));
  }
  const double spoil_rate = random.pick({0, 0.02, 0.1});
  const bool far_strides = !is_cuda(backend.device);  // A device has to allocate the whole span.
  return RandomCall(random, spoil_rate, far_strides).check_any_operator(Context(backend, options));
}

}  // namespace
}  // namespace sylvite_test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sylvite_test::Random random(std::span(data, size));
  if (const testing::AssertionResult result = sylvite_test::any_call(random); !result) {
    std::cerr << result.message() << '\n';
    std::abort();
  }
  return 0;
}
