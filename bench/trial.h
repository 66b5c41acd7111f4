// A workload made ready to time: its inputs are in place, and its result has been checked.
#ifndef SYLVITE_BENCH_TRIAL_H_
#define SYLVITE_BENCH_TRIAL_H_

#include <sylvite/sylvite.h>

#include <cstdint>
#include <functional>

#include "workload.h"

namespace sylvite::bench {

struct Trial {
  std::function<void()> call;
  const char* unit;     // Of `amount`.
  std::int64_t amount;  // What one call gets through.
};

Trial embedding_bag_trial(const Workload& workload, sylvite_context* context);
Trial logcumsumexp_trial(const Workload& workload, sylvite_context* context);
Trial matmul_trial(const Workload& workload, sylvite_context* context);

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_TRIAL_H_
