#include "support/sample_calls.h"

#include "support/bags.h"
#include "support/embedding_bag_tester.h"
#include "support/logcumsumexp_tester.h"
#include "support/matmul_tester.h"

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

void add_scans(SampleCalls& calls, Dtype dtype, Random& random) {
  const auto scan = [&](const Shape& shape, std::int64_t dim) {
    return LogcumsumexpTester({}, random.reals({dtype, shape}, -10, 10), dim);
  };
  add(calls, scan({200001}, 0));
  add(calls, scan({3, 50000}, 1).reverse().exclusive());
  add(calls, scan({1500, 67}, 1));
  add(calls, scan({500, 203}, 0));
  add(calls, scan({30000, 5}, 0));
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
}

}  // namespace

SampleCalls sample_calls(Dtype dtype, Random& random) {
  SampleCalls calls;
  add_bags(calls, dtype, random);
  add_scans(calls, dtype, random);
  add_products(calls, dtype, random);
  return calls;
}

}  // namespace sylvite_test
