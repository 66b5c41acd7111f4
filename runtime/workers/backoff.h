// When its helpers turn out to be short of cores, a context with the default number of threads uses
// fewer for a while. That gets longer each time that they are still short afterwards.
#pragma once

#include <algorithm>
#include <chrono>

namespace sylvite::runtime {

class Backoff {
 public:
  // `threads` were too many.
  void note_shortage(int threads) {
    const auto now = Clock::now();
    const bool is_again = now < until_ + kMemory;
    length_ = is_again ? std::min(4 * length_, kLongest) : kShortest;
    until_ = now + length_;
    most_ = std::max(threads / 2, 1);
  }

  // How many of `threads` to use now.
  int limit(int threads) {
    if (most_ != 0 && Clock::now() >= until_) most_ = 0;
    return most_ == 0 ? threads : std::min(threads, most_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kShortest{1}, kLongest{256}, kMemory{20};

  Clock::time_point until_;
  std::chrono::milliseconds length_ = kShortest;
  int most_ = 0;  // Or 0, for no limit.
};

}  // namespace sylvite::runtime
