// How errors reach the caller on CUDA, and that the context is usable after each.
#include "bag/embedding_bag_tester.h"
#include "cuda/driver.h"
#include "cuda/fixture.h"
#include "cuda/graph.h"
#include "harness/calls/changed_views.h"
#include "harness/environment.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {
namespace {

class CudaErrors : public CudaTest {
 protected:
  EmbeddingBagTester pool(const Values& indices, const Values& offsets) {
    return embedding_bag(Tensor(f32, {4, 8}).fill(1), Tensor::vector(i64, indices),
                         Tensor::vector(i64, offsets));
  }

  // With each kind of bad data, the procedure must come to what the CPU says.
  void expect_the_error_of_the_cpu_once(const Procedure& procedure) {
    for (const auto& bad : every_call_with_bad_data(context_)) {
      const Outcome on_cuda = bad->through(procedure).run();
      const Outcome on_cpu = bad->on({}).through({}).run();
      EXPECT_NE(on_cpu.status, SYLVITE_OK);
      EXPECT_EQ(on_cuda.status, on_cpu.status);
      EXPECT_EQ(on_cuda.message, on_cpu.message);
      EXPECT_TRUE(succeeded(synchronize()));
      EXPECT_TRUE(pool({0, 1}, {0}).matches_reference());
    }
  }
};
SYLVITE_ON_BACKENDS(CudaErrors, kDevices);

TEST_P(CudaErrors, BadDataIsReportedBySynchronize) {
  expect_the_error_of_the_cpu_once([&](const Invoke& invoke, const DeviceCopies&) {
    require(succeeded(invoke(context_.get())));
    return synchronize();
  });
}

TEST_P(CudaErrors, BadDataIsReportedByTheNextCallAfterAnyOtherWait) {
  expect_the_error_of_the_cpu_once([&](const Invoke& invoke, const DeviceCopies&) {
    require(succeeded(invoke(context_.get())));
    wait_for(device(), context_.stream());
    auto next = logcumsumexp(Tensor::vector(f32, {1, 2}));
    return next
        .through([&](const Invoke& scan, const DeviceCopies&) { return scan(context_.get()); })
        .run();
  });
}

TEST_P(CudaErrors, BadDataIsReportedFromEachReplayOfAGraph) {
  expect_the_error_of_the_cpu_once([&](const Invoke& invoke, const DeviceCopies& tensors) {
    warm_up(invoke, tensors);
    const Graph graph(invoke, context_);
    tensors.upload();
    graph.replay();
    EXPECT_NE(synchronize().status, SYLVITE_OK);
    graph.replay();
    return synchronize();
  });
}

// One graph holds both calls, so that the second is queued before the first has run.
TEST_P(CudaErrors, FirstOfTwoBadCallsIsReported) {
  expect_the_error_of_the_cpu_once([&](const Invoke& first, const DeviceCopies&) {
    const auto after_the_first = [&](const Invoke& second, const DeviceCopies&) {
      const auto both = [&](sylvite_context* context) {
        EXPECT_TRUE(succeeded(first(context)));
        return second(context);
      };
      const Graph graph(both, context_);
      graph.replay();
      return synchronize();
    };
    return pool({-7}, {0}).through(after_the_first).run();
  });
}

TEST_P(CudaErrors, BadDataStaysWithItsContext) {
  expect_the_error_of_the_cpu_once([&](const Invoke& invoke, const DeviceCopies&) {
    require(succeeded(invoke(context_.get())));
    wait_for(device(), context_.stream());
    EXPECT_TRUE(pool({0, 1}, {0}).on(Context(GetParam())).matches_reference());
    return synchronize();
  });
}

TEST_P(CudaErrors, TensorOnAnotherDeviceIsRefused) {
  const auto name = [](std::int32_t id) { return "cuda:" + std::to_string(id); };
  const std::int32_t other = 1 - device().id;
  expect_of_every_argument([&](sylvite_tensor& view) { view.device = cuda(other); },
                           SYLVITE_INVALID_ARGUMENT, {name(other), name(device().id)}, context_);
  expect_of_every_argument([](sylvite_tensor& view) { view.device = {SYLVITE_DEVICE_CPU, 0}; },
                           SYLVITE_INVALID_ARGUMENT, {"cpu", name(device().id)}, context_);
  expect_of_every_call({});
}

TEST_P(CudaErrors, DeviceThatDoesNotExistIsRefused) {
  for (const std::int32_t id : {-1, device_count()}) {
    EXPECT_TRUE(failed(try_to_create({.device = cuda(id)}), SYLVITE_INVALID_ARGUMENT,
                       {std::to_string(id)}));
  }
}

// Lets `attempt` make one more allocation each time, until it succeeds. Returns how often it
// failed.
int failures_before_success(const std::function<Outcome()>& attempt) {
  for (int failures = 0;; ++failures) {
    const ScopedVariable exhausted("CUDA_SIM_FAIL_ALLOC", std::to_string(failures + 1) + "+");
    const Outcome outcome = attempt();
    if (outcome.status == SYLVITE_OK) return failures;
    require(failed(outcome, SYLVITE_OUT_OF_MEMORY, {}));
  }
}

TEST_P(CudaErrors, FailedAllocationOfTheDriverIsReported) {
  if (!is_simulated()) GTEST_SKIP() << "only cuda-sim fails on demand";
  const ScopedVariable quiet("CUDA_SIM_QUIET", "1");
  int failures = failures_before_success([] { return try_to_create({.device = device()}); });
  expect_of_every_call([&](const Invoke& invoke, const DeviceCopies&) {
    const Context cold(GetParam());
    failures += failures_before_success([&] { return invoke_and_wait(invoke, cold); });
    return SYLVITE_OK;
  });
  EXPECT_GT(failures, 0);
}

}  // namespace
}  // namespace sylvite_test
