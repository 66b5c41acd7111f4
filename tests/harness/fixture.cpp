#include "support/fixture.h"

#include <string>

namespace sylvite_test {
namespace {

int first_seed() { return GTEST_FLAG_GET(random_seed); }

std::string flag_for(int seed) { return "--gtest_random_seed=" + std::to_string(seed); }

}  // namespace

BackendTest::BackendTest()
    : random_(first_seed()),
      seed_trace_(__FILE__, __LINE__, "run with " + flag_for(first_seed())) {}

void BackendTest::SetUp() {
  if (const auto reason = why_unavailable(GetParam())) GTEST_SKIP() << *reason;

  // More than one thread whatever the machine, so that work is always split.
  context_ = Context(GetParam(), {.threads = 2});
}

EmbeddingBagTester BackendTest::embedding_bag(const Tensor& weight, const Tensor& indices,
                                              const std::optional<Tensor>& offsets) const {
  return {context_, weight, indices, offsets};
}

LogcumsumexpTester BackendTest::logcumsumexp(const Tensor& input, std::int64_t dim) const {
  return {context_, input, dim};
}

MatmulTester BackendTest::matmul(const Tensor& a, const Tensor& b) const {
  return {context_, a, b};
}

void BackendTest::expect_for_seeds(int count,
                                   const std::function<testing::AssertionResult()>& property) {
  if (on_simulated_device()) count = (count + 9) / 10;
  for (int seed = first_seed(); seed < first_seed() + count; ++seed) {
    random_ = Random(seed);
    ASSERT_TRUE(property()) << "to start from this case, pass " << flag_for(seed);
  }
}

bool BackendTest::on_simulated_device() { return is_cuda(GetParam().device) && is_simulated(); }

std::ostream& operator<<(std::ostream& stream, const Backend& backend) {
  return stream << backend.name;
}

}  // namespace sylvite_test
