// Calls from many of the host's threads at once, and from inside its parallel loops.
#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "harness/calls/sample_calls.h"
#include "harness/fixture.h"
#include "product/matmul_tester.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {
namespace {

TEST(Concurrency, ThreadsWithTheirOwnContextsAndWithNone) {
  const std::vector<Bytes> alone = sample_bits({});
  std::vector<std::jthread> threads;
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&, i] {
      EXPECT_TRUE(sample_bits(i % 2 == 0 ? Context() : Context(kBest, {.threads = i})) == alone);
    });
  }
}

TEST(Concurrency, ContextsComeAndGoWhileOthersWork) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      auto product = MatmulTester({}, Tensor(f32, {99, 99}).fill(1), Tensor(f32, {99, 99}).fill(2));
      for (int i = 0; i < 50; ++i) {
        ASSERT_TRUE(succeeded(product.on(Context(kBest, {.threads = 3})).run()));
        ASSERT_EQ(product.result().values(), Values(99 * 99, 198));
      }
    });
  }
}

TEST(Concurrency, ContextMayPassFromThreadToThread) {
  const Context context(kBest, {.threads = 3});
  const std::vector<Bytes> first = sample_bits(context);
  std::jthread([&] { EXPECT_TRUE(sample_bits(context) == first); }).join();
}

TEST(Concurrency, ContextInUseRefusesASecondCall) {
  struct Host {
    Context context;
    Outcome second = SYLVITE_OK;
  } host;
  const auto parallel_for = [](void* state, int count, void (*task)(void*, int), void* work) {
    Host& self = *static_cast<Host*>(state);
    std::jthread([&] {
      self.second = LogcumsumexpTester(self.context, {f32, {0}}, 0).run();
    }).join();
    for (int i = 0; i < count; ++i) task(work, i);
  };
  host.context =
      Context(kBest, {.threads = 2, .parallel_for = parallel_for, .parallel_for_state = &host});
  auto first = LogcumsumexpTester(host.context, Tensor(f32, {300, 300}).fill(1), 1);
  EXPECT_TRUE(first.matches_reference());
  EXPECT_TRUE(failed(host.second, SYLVITE_INVALID_ARGUMENT, {"context", "in use"}));
  EXPECT_TRUE(first.matches_reference());
}

// As in TBB, a thread that waits for a loop runs any task meanwhile. So one call may start on a
// thread that is in the middle of another.
class SharingPool {
 public:
  explicit SharingPool(int threads) : threads_(threads) {
    for (std::jthread& thread : threads_) {
      thread = std::jthread([this](const std::stop_token& stop) {
        while (!stop.stop_requested()) run_one();
      });
    }
  }

  void parallel_for(int count, const std::function<void(int)>& body) {
    std::atomic<int> left = count;
    {
      const std::scoped_lock lock(mutex_);
      for (int i = 0; i < count; ++i) tasks_.emplace_back([&, i] { body(i), --left; });
    }
    while (left > 0) run_one();
  }

  sylvite_context_options options() {
    return {.threads = 3,
            .parallel_for =
                [](void* self, int count, void (*task)(void*, int), void* work) {
                  static_cast<SharingPool*>(self)->parallel_for(count,
                                                                [=](int i) { task(work, i); });
                },
            .parallel_for_state = this};
  }

 private:
  void run_one() {
    std::unique_lock lock(mutex_);
    if (tasks_.empty()) {
      lock.unlock();
      return std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }

  std::mutex mutex_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::jthread> threads_;
};

TEST(HostLoop, CallsInsideItMayShareItsThreads) {
  const std::vector<Bytes> alone = sample_bits({});
  SharingPool pool(1);
  pool.parallel_for(5, [&](int i) {
    EXPECT_TRUE(sample_bits(i == 4 ? Context() : Context(kBest, pool.options())) == alone);
  });
}

#ifdef _OPENMP
TEST(HostLoop, CallsInsideOpenMpMayNestAnother) {
  const std::vector<Bytes> alone = sample_bits({});
  const auto nested = [](void* /*state*/, int count, void (*task)(void*, int), void* work) {
#pragma omp parallel for
    for (int i = 0; i < count; ++i) task(work, i);
  };
#pragma omp parallel for num_threads(3)
  for (int i = 0; i < 3; ++i) {
    const Context own(kBest, {.threads = 2, .parallel_for = nested});
    EXPECT_TRUE(sample_bits(i == 0 ? own : Context()) == alone);
  }
}
#endif

TEST(LastError, BelongsToItsThread) {
  const auto fail_with_dim = [](std::int64_t dim) {
    return LogcumsumexpTester({}, {f32, {1}}, dim).run().message;
  };
  const std::string mine = fail_with_dim(11);
  std::jthread([&] { EXPECT_NE(fail_with_dim(22), mine); }).join();
  EXPECT_EQ(sylvite_last_error(), mine);
}

}  // namespace
}  // namespace sylvite_test
