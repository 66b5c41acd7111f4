#include "harness/fixture.h"

#include <cstdlib>
#include <string>

namespace sylvite_test {
namespace {

int first_seed() { return GTEST_FLAG_GET(random_seed); }

std::string flag_for(int seed) { return "--gtest_random_seed=" + std::to_string(seed); }

}  // namespace

bool takes_a_sample(const Backend& backend) {
  return (is_cuda(backend.device) && is_simulated()) ||
         std::getenv("SYLVITE_TEST_SAMPLE") != nullptr;
}

void expect_for_seeds(const Backend& backend, int count,
                      const std::function<testing::AssertionResult(Random&)>& property) {
  if (takes_a_sample(backend)) count = (count + 9) / 10;
  for (int seed = first_seed(); seed < first_seed() + count; ++seed) {
    Random random(seed);
    ASSERT_TRUE(property(random)) << "to start from this case, pass " << flag_for(seed);
  }
}

BackendTest::BackendTest()
    : random_(first_seed()),
      seed_trace_(__FILE__, __LINE__, "run with " + flag_for(first_seed())) {}

void BackendTest::SetUp() {
  if (const auto reason = why_unavailable(GetParam())) GTEST_SKIP() << *reason;

  // More than one thread whatever the machine, so that work is always split.
  context_ = Context(GetParam(), {.threads = 2});
}

void BackendTest::expect_for_seeds(int count,
                                   const std::function<testing::AssertionResult()>& property) {
  sylvite_test::expect_for_seeds(GetParam(), count, [&](Random& random) {
    random_ = random;
    return property();
  });
}

bool BackendTest::on_simulated_device() { return is_cuda(GetParam().device) && is_simulated(); }

std::ostream& operator<<(std::ostream& stream, const Backend& backend) {
  return stream << backend.name;
}

}  // namespace sylvite_test
