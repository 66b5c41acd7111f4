#include "harness/calls/sample_calls.h"

#include <functional>
#include <utility>

#include "harness/failure.h"
#include "harness/host_allocator.h"

namespace sylvite_test {
namespace {

Calls gather(const Context& context, const std::function<Calls(const Descriptor&)>& calls_of) {
  Calls all;
  for (const Descriptor& op : every_operator()) {
    for (AnyCall& call : calls_of(op)) all.emplace_back(std::move(call))->on(context);
  }
  return all;
}

}  // namespace

Calls every_example(const Example& example) {
  return gather({}, [&](const Descriptor& op) { return op.examples(example); });
}

Calls large_calls(const Descriptor& op, Dtype dtype, Random& random) {
  if (op.large_calls != nullptr) return op.large_calls(dtype, random);
  return op.examples({.random = random, .batch = 500, .width = 72, .depth = 300, .dtype = dtype});
}

Calls every_large_call(Dtype dtype, Random& random) {
  return gather({}, [&](const Descriptor& op) { return large_calls(op, dtype, random); });
}

Calls every_queued_call(const Context& context, Random& random) {
  return gather(context, [&](const Descriptor& op) {
    if (op.queued_calls != nullptr) return op.queued_calls(random);
    return op.examples({.random = random, .batch = 40, .width = 36, .depth = 44});
  });
}

Calls every_call_with_bad_data(const Context& context) {
  return gather(context, [](const Descriptor& op) {
    return op.calls_with_bad_data != nullptr ? op.calls_with_bad_data() : Calls();
  });
}

Bytes bits_on(const Context& context, OperatorTester& call) {
  require(succeeded(call.on(context).run()) << "\nin " << call.describe());
  return call.output_bits();
}

std::size_t peak_scratch(OperatorTester& call, const Backend& backend) {
  HostAllocator allocator(backend.device);
  const Outcome outcome = call.on(Context(backend, allocator.options(1))).run();
  call.on({});
  require(succeeded(outcome));
  return allocator.peak_bytes();
}

std::vector<Bytes> sample_bits(const Context& context) {
  Random random(0);
  std::vector<Bytes> bits;
  for (const auto& call : every_large_call(f32, random)) bits.push_back(bits_on(context, *call));
  return bits;
}

}  // namespace sylvite_test
