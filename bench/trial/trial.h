// A workload made ready to time: its inputs are in place, and its result has been checked.
#ifndef SYLVITE_BENCH_TRIAL_H_
#define SYLVITE_BENCH_TRIAL_H_

#include <cstdint>
#include <functional>
#include <string>

#include "array.h"
#include "device.h"
#include "workload.h"

namespace sylvite::bench {

struct Trial {
  std::function<void()> call;
  const char* unit;      // Of `amount`.
  std::int64_t amount;   // What one call gets through.
  std::int64_t traffic;  // The bytes that one call reads and writes, each counted once.

  // For the operators that can be tuned: calls again on the first inputs, and checks a sample.
  std::function<const Array&()> checked_result;
  double typical_value = 1;  // A long sum has as large an error when it happens to end near 0.
};

Trial embedding_bag_trial(const Workload& workload, const Device& device);
Trial embedding_bag_tables_trial(const Workload& workload, const Device& device);
Trial embedding_bag_backward_trial(const Workload& workload, const Device& device);
Trial embedding_renorm_trial(const Workload& workload, const Device& device);
Trial pack_table_trial(const Workload& workload, const Device& device);
Trial unpack_table_trial(const Workload& workload, const Device& device);
Trial logcumsumexp_trial(const Workload& workload, const Device& device);
Trial logcumsumexp_backward_trial(const Workload& workload, const Device& device);
Trial matmul_trial(const Workload& workload, const Device& device);
Trial matmul_backward_trial(const Workload& workload, const Device& device);

// Google Benchmark enters a benchmark several times, and a table can take seconds to fill, so the
// latest trial is kept.
class Trials {
 public:
  explicit Trials(const Device& device) : device_(device) {}

  const Trial& prepare(const Workload& workload);

 private:
  const Device& device_;
  std::string latest_name_;
  Trial latest_{};
};

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_TRIAL_H_
