#include "support/sample_calls.h"

#include "support/bags.h"
#include "support/embedding_bag_backward_tester.h"
#include "support/embedding_bag_tables_tester.h"
#include "support/embedding_renorm_tester.h"
#include "support/failure.h"
#include "support/host_allocator.h"
#include "support/logcumsumexp_tester.h"
#include "support/matmul_tester.h"
#include "support/quantised_table_tester.h"

namespace sylvite_test {
namespace {

void add_bags(SampleCalls& calls, Dtype dtype, Random& random) {
  constexpr std::int64_t kRows = 300;
  std::vector<std::int64_t> lengths(600);
  for (std::int64_t& length : lengths) length = random.size(100);
  lengths[200] = 15000;
  const Bags bags(lengths);
  const Tensor indices = random.integers({i64, {bags.entries}}, 0, kRows - 1);
  const auto pool = [&](Layout layout) {
    return EmbeddingBagTester({}, random.reals({dtype, {kRows, 72}, layout}), indices,
                              bags.offsets());
  };
  add(calls, pool(Layout::row_major));
  add(calls, pool(Layout::row_major).mode(SYLVITE_BAG_MAX).with_optional_outputs());
  add(calls, pool(Layout::column_major)
                 .mode(SYLVITE_BAG_MEAN)
                 .padding_idx(7)
                 .per_sample_weights(random.reals({dtype, indices.shape()})));
}

// Bags of about 12 entries and one of 3000. Row 0 is a third of all entries.
EmbeddingBagArguments skewed_lookup(const Tensor& weight, Random& random) {
  std::vector<std::int64_t> lengths(400);
  for (std::int64_t& length : lengths) length = random.size(50);
  lengths[100] = 3000;
  const Bags bags(lengths);
  Values indices(bags.entries);
  for (double& index : indices) {
    index = random.chance(0.33) ? 0 : random.integer(0, weight.shape()[0] - 1);
  }
  return {weight, Tensor::vector(i64, indices), bags.offsets()};
}

void add_bag_gradients(SampleCalls& calls, Dtype dtype, Random& random) {
  EmbeddingBagArguments forward = skewed_lookup(random.reals({dtype, {300, 72}}), random);
  const Tensor grad_out = random.reals({dtype, {forward.offsets->size(), 72}});
  forward.mode = SYLVITE_BAG_MAX;
  add(calls, BagBackwardTester({}, grad_out, forward).after_forward().sparse());
  forward.mode = SYLVITE_BAG_MEAN;
  forward.per_sample_weights = random.reals({dtype, forward.indices.shape()});
  add(calls, BagBackwardTester({}, grad_out, forward).with_every_gradient());
}

void add_table_operators(SampleCalls& calls, Dtype dtype, Random& random) {
  const auto lookup = [&](const Tensor& weight) {
    return EmbeddingBagTester({}, skewed_lookup(weight, random));
  };
  const Tensor weight = random.reals({dtype, {1000, 72}});
  std::vector lookups = {lookup(weight), lookup(weight.slice(1, 0, 9)).mode(SYLVITE_BAG_MAX)};
  if (dtype != f64) {
    const Tensor packed = pack_reference(weight, k4Bit);
    lookups.push_back(lookup(packed).table_format(k4Bit));
    add(calls, PackTableTester({}, weight, k8Bit));
    add(calls, UnpackTableTester({}, packed, k4Bit));
  }
  add(calls, BagTablesTester({}, lookups));
  add(calls,
      RenormTester({}, random.reals({dtype, weight.shape()}), lookups[0].arguments().indices, 5));
}

void add_scans(SampleCalls& calls, Dtype dtype, Random& random) {
  const auto scan = [&](const Shape& shape, std::int64_t dim) {
    return LogcumsumexpTester({}, random.reals({dtype, shape}, -10, 10), dim);
  };
  add(calls, scan({200001}, 0));
  add(calls, scan({3, 50000}, 1).reverse().exclusive());
  add(calls, scan({1500, 67}, 1));
  add(calls, scan({500, 203}, 0));
  add(calls, scan({30000, 5}, 0));

  for (const auto& [shape, dim] : {std::pair{Shape{40001}, 0}, {{700, 67}, 1}, {{150, 403}, 0}}) {
    const Tensor input = random.reals({dtype, shape}, -20, 20);
    add(calls, LogcumsumexpTester({}, input, dim, random.reals({dtype, shape})));
    if (dtype != accumulator_of(dtype)) continue;
    add(calls,
        LogcumsumexpTester({}, random.reals({dtype == f32 ? c64 : c128, shape}, -20, 20), dim));
  }
}

void add_products(SampleCalls& calls, Dtype dtype, Random& random) {
  const auto product = [&](const Shape& a, const Shape& b) {
    const Tensor left = random.reals({dtype, a});
    return MatmulTester({}, left, random.reals({dtype, b}));
  };
  add(calls, product({3, 50, 300}, {1, 170, 300}).transpose_b());
  add(calls, product({7, 6000}, {6000, 20}));
  add(calls, product({20, 1, 17, 33}, {12, 33, 19}));
  add(calls, product({500, 600}, {600}));
  add(calls, product({600}, {600, 500}));
  add(calls, product({9, 1, 60, 40}, {5, 40, 50})
                 .gradient_of(&MatmulArguments::b, random.reals({dtype, {9, 5, 60, 50}})));

  const Tensor bytes = random.integers({i8, {90, 301}}, -128, 127);
  add(calls, MatmulTester({}, bytes, bytes).transpose_b());
}

}  // namespace

SampleCalls sample_calls(Dtype dtype, Random& random) {
  SampleCalls calls;
  add_bags(calls, dtype, random);
  add_bag_gradients(calls, dtype, random);
  add_table_operators(calls, dtype, random);
  add_scans(calls, dtype, random);
  add_products(calls, dtype, random);
  return calls;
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
  for (const auto& call : sample_calls(f32, random)) bits.push_back(bits_on(context, *call));
  return bits;
}

}  // namespace sylvite_test
