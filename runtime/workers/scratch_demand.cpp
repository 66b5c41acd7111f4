#include "runtime/workers/scratch_demand.h"

#include <algorithm>

namespace sylvite::runtime {

std::size_t ScratchDemand::end_period(std::size_t largest_request) {
  std::size_t keep = kSmall;
  for (std::size_t size = kSmall; SizeClass& demand : classes_) {
    if (largest_request > size) {
      // A size that has come back is likely part of a cycle, so it is awaited for longer.
      demand.patience =
          demand.idle > kLongestCycle ? kLeastPatience : std::max(demand.patience, 2 * demand.idle);
      demand.idle = 0;
    } else if (demand.idle <= 2 * kLongestCycle) {
      ++demand.idle;
    }
    size *= 2;
    if (demand.idle <= demand.patience) keep = size;
  }
  return keep + keep / 2;  // A block may have grown by half more than it had to.
}

}  // namespace sylvite::runtime
