// When its helpers turn out to be short of cores, a context with the default number of threads uses
// fewer for a while. That gets longer each time that they are still short afterwards.
#pragma once

#include <algorithm>
#include <chrono>

namespace sylvite::runtime {

class Backoff {
 public:
  using Clock = std::chrono::steady_clock;

  // A job was offered to `threads`, and they may have been too many.
  void note_job(Clock::time_point start, Clock::time_point end, int threads, bool had_cores) {
    worked_ += end - start;
    if (had_cores) return;
    length_ = worked_ < kLongEnough ? std::min(2 * length_, kLongest) : kShortest;
    worked_ = {};
    until_ = end + length_;
    most_ = std::max(threads / 2, 1);
  }

  // How many of `threads` to use now. Most calls need not read the clock.
  int limit(int threads, auto now) {
    if (most_ != 0 && now() >= until_) most_ = 0;
    return most_ == 0 ? threads : std::min(threads, most_);
  }

 private:
  static constexpr std::chrono::milliseconds kShortest{1}, kLongest{256};
  // On a busy machine the next shortage comes within a millisecond or two of work. Even an idle
  // virtual machine has one every few tens of milliseconds, and those must not add up.
  static constexpr std::chrono::milliseconds kLongEnough{4};

  Clock::time_point until_;
  Clock::duration worked_ = kLongEnough;  // In jobs, since the last shortage.
  std::chrono::milliseconds length_ = kShortest;
  int most_ = 0;  // Or 0, for no limit.
};

}  // namespace sylvite::runtime
