#include "runtime/workers/backoff.h"

#include <gtest/gtest.h>

namespace sylvite::runtime {
namespace {

using namespace std::chrono_literals;

class Shortages : public testing::Test {
 protected:
  // Runs jobs of 1 ms, of which the last is short of cores. Returns for how long threads are cut.
  int pause_after(int jobs) {
    for (int job = 1; job <= jobs; ++job, now_ += 1ms) {
      backoff_.note_job(now_, now_ + 1ms, 8, job < jobs);
    }
    int pause = 0;
    for (; backoff_.limit(8, [&] { return now_; }) == 4; now_ += 1ms) ++pause;
    return pause;
  }

  Backoff backoff_;
  Backoff::Clock::time_point now_;
};

TEST_F(Shortages, ThatComeAtOnceDoubleThePauseUpToALimit) {
  for (const int expected : {1, 2, 4, 8, 16, 32, 64, 128, 256, 256}) {
    EXPECT_EQ(pause_after(2), expected);
  }
  EXPECT_EQ(pause_after(10), 1);
}

TEST_F(Shortages, NowAndThenDoNotAddUp) {
  for (int i = 0; i < 10; ++i) EXPECT_EQ(pause_after(10), 1);
}

TEST_F(Shortages, AddUpHoweverLongTheProgramIdlesBetweenThem) {
  for (const int expected : {1, 2, 4}) {
    EXPECT_EQ(pause_after(1), expected);
    now_ += 1s;
  }
}

}  // namespace
}  // namespace sylvite::runtime
