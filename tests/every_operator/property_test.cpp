// Each operator against its reference, over random types, shapes, strides, options and values. The
// tests that a descriptor names, its own tests among them, are registered here.
#include <span>
#include <utility>

#include "harness/calls/random_calls.h"
#include "harness/calls/wild_calls.h"
#include "harness/fixture.h"

namespace sylvite_test {
namespace {

using Body = std::function<void(const Context&)>;

class TestOfADescriptor : public testing::Test {
 public:
  TestOfADescriptor(const Backend& backend, Body body)
      : backend_(backend), body_(std::move(body)) {}

  void TestBody() override {
    if (const auto reason = why_unavailable(backend_)) GTEST_SKIP() << *reason;
    body_(Context(backend_, {.threads = 2}));
  }

 private:
  Backend backend_;
  Body body_;
};

// It is named as SYLVITE_ON_BACKENDS would name it.
void register_test(const std::string& suite, const std::string& name, const Backend& backend,
                   const Body& body) {
  testing::RegisterTest(suite.c_str(), (name + "/" + backend.name).c_str(), nullptr, nullptr,
                        __FILE__, __LINE__, [=] { return new TestOfADescriptor(backend, body); });
}

void register_tests_of(const Descriptor& op) {
  using Backends = std::span<const Backend>;
  for (const Backend& backend : op.has_product ? Backends(kMatmulBackends) : kKernelBackends) {
    for (const RandomKind& kind : op.random_calls) {
      register_test(op.has_product ? "MatmulProperty" : "Property", kind.test_name, backend,
                    [=](const Context& context) {
                      expect_for_seeds(backend, kind.seeds, [&](Random& random) {
                        return RandomCall(random).check(kind, context);
                      });
                    });
    }
    for (const OwnTest& test : op.own_tests) register_test(op.name, test.name, backend, test.body);
  }
}

void any_spoiled_call(const Backend& backend, const Context& context) {
  expect_for_seeds(backend, 400, [&](Random& random) {
    return RandomCall(random, 0.05).check_any_operator(context);
  });
}

[[maybe_unused]] const bool kRegistered = [] {
  on_each_registration(register_tests_of);
  for (const Backend& backend : kKernelBackends) {
    register_test("Property", "AnySpoiledCall", backend,
                  std::bind_front(any_spoiled_call, backend));
  }
  return true;
}();

TEST(WildCall, AgreesWithItsShapeFunction) {
  constexpr int kSeeds = 2000;
  for (const Descriptor& op : every_operator()) {
    for (const RandomKind& kind : op.random_calls) {
      int passed = 0;
      for (int seed = 0; seed < kSeeds; ++seed) {
        Random random(seed);
        const auto [agrees, passed_checks] = make_wild_call(kind, random);
        ASSERT_TRUE(agrees) << "with seed " << seed;
        passed += passed_checks ? 1 : 0;
      }
      // A call that is refused leaves nothing to compare.
      EXPECT_GT(passed, kSeeds / 100) << kind.test_name;
    }
  }
}

}  // namespace
}  // namespace sylvite_test
