// What the host may do to its process: fork, pin, signal, load and unload, and exit.
#include <dlfcn.h>
#include <sched.h>
#include <sys/mount.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <latch>
#include <string_view>
#include <thread>

#include "harness/environment.h"
#include "harness/fixture.h"
#include "product/matmul_tester.h"

namespace sylvite_test {
namespace {

std::int64_t running_threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

// A thread that has been joined may be listed for a moment longer.
bool threads_fall_to(std::int64_t count) {
  for (int i = 0; i < 5000 && running_threads() > count; ++i) usleep(1000);
  return running_threads() == count;
}

bool shares_out_a_product(const Context& context) {
  const Tensor ones = Tensor(f32, {200, 200}).fill(1);
  MatmulTester product(context, ones, ones);
  return product.run().status == SYLVITE_OK && product.result().values() == Values(200 * 200, 200);
}

std::int64_t threads_started_by_a_product(const Context& context) {
  std::jthread([] {}).join();  // TSan starts a thread of its own beside the first.
  usleep(20'000);
  const std::int64_t before = running_threads();
  EXPECT_TRUE(shares_out_a_product(context));
  return running_threads() - before;
}

void pin_to_one_processor() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
}

class Fork : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::string_view(SYLVITE_SANITIZER).empty()) {
      GTEST_SKIP() << "a sanitizer's own locks do not survive a fork among threads";
    }
  }

  // The child exits as a program does, with its static destructors.
  static void expect_in_a_child(const std::function<void()>& checks) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      checks();
      std::exit(HasFailure());
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
};

TEST_F(Fork, ChildUsesAndDestroysTheParentsContexts) {
  Context used(kBest, {.threads = 3});
  Context only_destroyed(kBest, {.threads = 3});
  for (const Context& context : {used, only_destroyed, Context()}) {
    ASSERT_TRUE(shares_out_a_product(context));
  }
  expect_in_a_child([&] {
    EXPECT_EQ(threads_started_by_a_product(used), 2);
    EXPECT_TRUE(shares_out_a_product({}));
    expect_in_a_child([&] { EXPECT_EQ(threads_started_by_a_product(used), 2); });
    used = only_destroyed = {};
  });
  EXPECT_TRUE(shares_out_a_product(used));
  EXPECT_TRUE(shares_out_a_product({}));
}

TEST_F(Fork, WhileAnotherThreadHasTheNullContext) {
  const std::jthread busy([](const std::stop_token& stop) {
    const Tensor ones = Tensor(f32, {400, 400}).fill(1);
    const Tensor sums(f32, {400, 400});
    const sylvite_tensor in = ones.view(), out = sums.view();
    while (!stop.stop_requested()) sylvite_matmul(nullptr, &in, &in, &out, nullptr);
  });
  for (int i = 0; i < 20; ++i) expect_in_a_child([] { EXPECT_TRUE(shares_out_a_product({})); });
}

TEST_F(Fork, ChildThatIsThenPinnedStartsNoThreads) {
  ASSERT_TRUE(shares_out_a_product({}));
  expect_in_a_child([] {
    pin_to_one_processor();
    EXPECT_EQ(threads_started_by_a_product({}), 0);
  });
}

TEST(Affinity, SetsTheDefaultNumberOfThreadsButNotAGivenOne) {
  std::jthread([] {
    pin_to_one_processor();
    EXPECT_EQ(threads_started_by_a_product(Context(kBest)), 0);
    EXPECT_EQ(threads_started_by_a_product(Context(kBest, {.threads = 3})), 2);
  }).join();
}

TEST(Affinity, IsInheritedByTheThreads) {
  expect_in_a_new_process([] {
    pin_to_one_processor();
    const Context context(kBest, {.threads = 3});
    ASSERT_TRUE(shares_out_a_product(context));
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
      cpu_set_t mask;
      ASSERT_EQ(sched_getaffinity(std::stoi(task.path().filename()), sizeof mask, &mask), 0);
      EXPECT_EQ(CPU_COUNT(&mask), 1);
    }
  });
}

TEST(OmpNumThreads, LimitsTheDefaultNumberOfThreadsButNotAGivenOne) {
  const auto started_with = [](const char* value, std::int32_t threads) {
    const ScopedVariable variable("OMP_NUM_THREADS", value);
    return threads_started_by_a_product(Context(kBest, {.threads = threads}));
  };
  for (const char* one : {"1", " 1 ", "1,4", "+1"}) EXPECT_EQ(started_with(one, 0), 0) << one;
  EXPECT_EQ(started_with("1", 3), 2);
  const std::int64_t unlimited = started_with("", 0);
  for (const char* none : {"0", "-1", "auto", "99999999999999999999"}) {
    EXPECT_EQ(started_with(none, 0), unlimited) << none;
  }
}

// Only this test's thread sees the stand-in for the control groups' files.
TEST(Quota, SetsTheDefaultNumberOfThreads) {
  std::jthread([] {
    if (unshare(CLONE_NEWNS) != 0 ||
        mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        mount("none", "/sys/fs/cgroup", "tmpfs", 0, nullptr) != 0) {
      GTEST_SKIP() << "it needs a mount namespace of its own";
    }
    if (threads_started_by_a_product(Context(kBest)) == 0) GTEST_SKIP() << "one processor";
    std::filesystem::create_directory("/sys/fs/cgroup/cpu");
    std::ofstream("/sys/fs/cgroup/cpu.max") << "50000 100000\n";
    std::ofstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") << "50000\n";
    std::ofstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") << "100000\n";
    EXPECT_EQ(threads_started_by_a_product(Context(kBest)), 0);
  }).join();
}

TEST(OwnThreads, EndWithTheirContext) {
  Context context(kBest, {.threads = 4});
  ASSERT_EQ(threads_started_by_a_product(context), 3);
  const std::int64_t with_context = running_threads();
  context = {};
  EXPECT_TRUE(threads_fall_to(with_context - 3));
}

TEST(OwnThreads, AreDoneWithoutIfNoneCanStart) {
  expect_in_a_new_process([] {
    pthread_attr_t impossible;
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, std::size_t{1} << 50);
    ASSERT_EQ(pthread_setattr_default_np(&impossible), 0);
    const std::int64_t before = running_threads();
    const Context context(kBest, {.threads = 4});
    EXPECT_TRUE(shares_out_a_product(context));
    EXPECT_EQ(running_threads(), before);
  });
}

// A thread that took the signal would end the process.
TEST(OwnThreads, LeaveSignalsToTheHost) {
  expect_in_a_new_process([] {
    const Context context(kBest, {.threads = 3});
    ASSERT_TRUE(shares_out_a_product(context));
    sigset_t terminate, before;
    sigemptyset(&terminate);
    sigaddset(&terminate, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &terminate, &before);
    EXPECT_FALSE(sigismember(&before, SIGTERM));
    kill(getpid(), SIGTERM);
    ASSERT_TRUE(shares_out_a_product(context));
    EXPECT_EQ(sigwaitinfo(&terminate, nullptr), SIGTERM);
  });
}

TEST(Exit, WhileAnotherThreadIsInACall) {
  expect_in_a_new_process([] {
    static std::latch started(1);
    std::thread([] {
      const Tensor ones = Tensor(f32, {400, 400}).fill(1);
      const Tensor sums(f32, {400, 400});
      const sylvite_tensor in = ones.view(), out = sums.view();
      for (bool first = true;; first = false) {
        if (sylvite_matmul(nullptr, &in, &in, &out, nullptr) != SYLVITE_OK) std::abort();
        if (first) started.count_down();
      }
    }).detach();
    started.wait();
  });
}

TEST(Plugin, LoadsRunsAndUnloadsWithoutTrace) {
  std::latch used(1), unloaded(1);
  std::jthread outlives_it;
  for (int round = 0; round < 3; ++round) {
    void* const plugin = dlopen(PLUGIN, RTLD_NOW | RTLD_LOCAL);
    ASSERT_NE(plugin, nullptr) << dlerror();
    const auto run = reinterpret_cast<float (*)()>(dlsym(plugin, "plugin_run"));
    std::jthread([] {}).join();
    usleep(20'000);
    const std::int64_t with_the_other_caller = running_threads() + (round == 0 ? 1 : 0);
    if (round == 0) {
      outlives_it = std::jthread([&, run] {
        EXPECT_EQ(run(), 200);
        used.count_down();
        unloaded.wait();
      });
      used.wait();
    }
    EXPECT_EQ(run(), 200);
    EXPECT_EQ(dlclose(plugin), 0);
    EXPECT_EQ(dlopen(PLUGIN, RTLD_NOW | RTLD_NOLOAD), nullptr) << "it is still loaded";
    EXPECT_TRUE(threads_fall_to(with_the_other_caller));
  }
  unloaded.count_down();
}

}  // namespace
}  // namespace sylvite_test
