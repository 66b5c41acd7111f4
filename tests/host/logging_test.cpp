// The record of each call, to a host's logger or to stderr.
#include <mutex>
#include <thread>

#include "harness/calls/changed_views.h"
#include "harness/environment.h"
#include "harness/fixture.h"
#include "product/matmul_tester.h"

namespace sylvite_test {
namespace {

MatmulTester product(const Context& context, std::int64_t depth = 3) {
  return {context, Tensor(f32, {2, 3}).fill(1), Tensor(f32, {depth, 4}).fill(1)};
}

class Logging : public testing::Test {
 protected:
  struct Record {
    std::string name, tensors, kernel, error;
    double seconds;
  };

  void SetUp() override {
    const auto keep = [](void* self, const sylvite_call_record* call) {
      auto& test = *static_cast<Logging*>(self);
      const std::scoped_lock lock(test.mutex_);
      test.records_.push_back({call->name, call->tensors, call->kernel,
                               call->error != nullptr ? call->error : "", call->seconds});
    };
    sylvite_set_logger(keep, this);
  }
  void TearDown() override { sylvite_set_logger(nullptr, nullptr); }

  std::mutex mutex_;
  std::vector<Record> records_;
};

TEST_F(Logging, GivesTheOperatorShapesKernelAndTime) {
  const Context context(kBest);
  ASSERT_TRUE(product(context).matches_reference());
  ASSERT_TRUE(product({}).matches_reference());
  ASSERT_EQ(records_.size(), 2);
  for (const Record& record : records_) {
    EXPECT_EQ(record.name, "matmul");
    EXPECT_EQ(record.tensors, "a: f32 (2, 3), b: f32 (3, 4), out: f32 (2, 4)");
    EXPECT_EQ(record.kernel, context.last_kernel());
    EXPECT_EQ(record.error, "");
    EXPECT_GT(record.seconds, 0);
  }
}

TEST_F(Logging, CoversEveryOperatorAndEachOfItsTensors) {
  for (const AnyCall& call : every_small_example()) {
    records_.clear();
    ASSERT_TRUE(succeeded(call->run()));
    ASSERT_EQ(records_.size(), 1) << call->describe();
    EXPECT_EQ(records_[0].name, call->name());
    EXPECT_NE(records_[0].kernel, "") << call->describe();
    for (const Argument& argument : call->tensors()) {
      if (argument.traits.unread) continue;
      const std::string name = argument.name;
      EXPECT_NE(records_[0].tensors.find(name + ": "), std::string::npos)
          << name << " in " << records_[0].tensors;
    }
  }
}

TEST_F(Logging, GivesTheErrorOfACallThatFails) {
  const Outcome outcome = product({}, 5).run();
  ASSERT_EQ(records_.size(), 1);
  EXPECT_NE(outcome.message, "");
  EXPECT_EQ(records_[0].error, outcome.message);
}

TEST_F(Logging, TakesCallsFromManyThreadsUntilItIsStopped) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      for (int i = 0; i < 50; ++i) EXPECT_TRUE(succeeded(product({}).run()));
    });
  }
  threads.clear();
  sylvite_set_logger(nullptr, nullptr);
  EXPECT_TRUE(succeeded(product({}).run()));
  EXPECT_EQ(records_.size(), 200);
}

TEST_F(Logging, LeavesOutTheLoggersOwnCalls) {
  int calls = 0;
  const auto calls_again = [](void* count, const sylvite_call_record*) {
    ++*static_cast<int*>(count);
    EXPECT_TRUE(product({}).matches_reference());
  };
  sylvite_set_logger(calls_again, &calls);
  EXPECT_TRUE(product({}).matches_reference());
  EXPECT_EQ(calls, 1);
}

void expect_on_stderr(const char* setting, const char* pattern) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const ScopedVariable variable("SYLVITE_LOG", setting);
  EXPECT_EXIT(std::exit(product({}).run().status), testing::ExitedWithCode(0), pattern);
}

TEST(LogVariable, SendsEachCallToStderr) {
  expect_on_stderr("1", R"(^sylvite: matmul\(a: f32 \(2, 3\), .*\) matmul_\w+ [0-9.]+ us)");
}

TEST(LogVariable, MaySayNo) { expect_on_stderr("0", "^$"); }

}  // namespace
}  // namespace sylvite_test
