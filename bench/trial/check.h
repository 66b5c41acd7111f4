// Holds a trial's result to its reference, before anything is timed.
#ifndef SYLVITE_BENCH_TRIAL_CHECK_H_
#define SYLVITE_BENCH_TRIAL_CHECK_H_

#include <cstdint>
#include <functional>

namespace sylvite::bench {

// What a reference says of one element. Most give only the value.
struct Expected {
  Expected(double value, double scale = 1, double rounding = 0)
      : value(value), scale(scale), rounding(rounding) {}

  double value;
  // An error is relative to the value, or to this if it is larger: a long sum has as large an
  // error when it happens to end near 0.
  double scale;
  double rounding;  // A relative error that a very long sum excuses, if above the tolerance.
};

using Values = std::function<double(std::int64_t i)>;
using Reference = std::function<Expected(std::int64_t i)>;

bool is_close(double actual, const Expected& expected, double tolerance);

// Throws unless element i is close to what is expected.
void check_value(std::int64_t i, double actual, const Expected& expected, double tolerance);

// The same for elements scattered over the first `count`: 32, and then as many more as a tenth of a
// second allows. A small result is therefore checked whole.
void check_sample(std::int64_t count, const Values& actual, const Reference& reference,
                  double tolerance);

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_TRIAL_CHECK_H_
