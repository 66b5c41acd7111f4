#include "runtime/staging/zeros.h"

#include <algorithm>
#include <cstring>

namespace sylvite::runtime {

void write_zeros(Worker& worker, Elements first, const Loops<1>& loops) {
  constexpr std::int64_t kBytesPerTask = 256 << 10;
  if (iterations(loops) == 0) return;
  Loops<1> rest = collapse(loops);
  const Loop<1> run =
      take_loop(rest, [](const Loop<1>& loop) { return std::abs(loop.strides[0]) == 1; });
  if (run.strides[0] < 0) first = first + (1 - run.extent);

  // A task is a piece of one contiguous run, or several whole ones.
  const std::int64_t bytes = run.extent * first.type.bytes();
  const std::int64_t pieces = ceil_div(bytes, kBytesPerTask);
  const std::int64_t together = ceil_div(kBytesPerTask, bytes);
  const std::int64_t runs = iterations(rest);
  worker.parallel_for(pieces * ceil_div(runs, together),
                      [&](Worker& /*thread*/, std::int64_t task) {
                        const std::int64_t skipped = task % pieces * kBytesPerTask;
                        const std::int64_t begin = task / pieces * together;
                        for (std::int64_t i = begin; i < std::min(begin + together, runs); ++i) {
                          std::memset((first + offsets_at(rest, i)[0]).data + skipped, 0,
                                      std::min(kBytesPerTask, bytes - skipped));
                        }
                      });
}

}  // namespace sylvite::runtime
