// Decides how much scratch is worth keeping, from what recent calls have asked for. Time is counted
// in calls, so nothing happens between them, and the same calls always give the same decisions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace sylvite::runtime {

class ScratchDemand {
 public:
  // A context looks at its scratch once in this many calls, which is a period.
  static constexpr int kCallsInPeriod = 64;
  // The block for a request of up to this many bytes is always kept.
  static constexpr std::size_t kSmall = std::size_t{1} << 20;

  // Takes the period's largest request, and returns the size of the largest block to keep. A block
  // stays while any request comes near its size, whichever block served that. So a repeating cycle
  // of calls never loses one that it has allocated itself.
  std::size_t end_period(std::size_t largest_request);

 private:
  // In periods: how long a size is kept unasked for, and the longest cycle that can be learnt.
  static constexpr std::int32_t kLeastPatience = 512 / kCallsInPeriod;
  static constexpr std::int32_t kLongestCycle = 65536 / kCallsInPeriod;

  struct SizeClass {
    std::int32_t idle = kLongestCycle + 1;  // Periods since a request was this large.
    std::int32_t patience = kLeastPatience;
  };

  // Class i is the requests above kSmall << i.
  std::array<SizeClass, 40> classes_;
};

}  // namespace sylvite::runtime
