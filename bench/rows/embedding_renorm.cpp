#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "bags.h"
#include "table.h"
#include "trial.h"

namespace sylvite::bench {

Trial embedding_renorm_trial(const Workload& workload, const Device& device) {
  constexpr double kLimitDecay = 0.99999;  // Under a fixed limit, only the first calls would write.
  const double max_norm = std::stod(workload.text("max_norm"));
  const auto table = std::make_shared<Table>(workload.type_name(), workload.shape("table"));
  const auto bags = std::make_shared<Bags>(workload, device);
  const std::int64_t width = table->width();

  const std::vector<std::int64_t> named = bags->distinct_rows();
  std::vector<double> expected;
  expected.reserve(named.size() * width);
  for (const std::int64_t row : named) {
    double squares = 0;
    for (std::int64_t c = 0; c < width; ++c) squares += std::pow(table->value(row, c), 2);
    const double factor = std::min(1.0, max_norm / (std::sqrt(squares) + 1e-7));
    for (std::int64_t c = 0; c < width; ++c) expected.push_back(table->value(row, c) * factor);
  }

  auto call = [table, bags, &device, view = table->send_to(device), limit = max_norm]() mutable {
    embedding_renorm(view, bags->next_indices(), limit, 2, {}, device.context());
    limit *= kLimitDecay;
  };
  call();
  table->fetch_from(device);
  check_sample(
      std::ssize(expected),
      [&](std::int64_t i) { return table->value(named[i / width], i % width); },
      [&](std::int64_t i) { return expected[i]; }, table->tolerance());
  const std::int64_t changed = std::ssize(named) * table->row_bytes();
  const std::int64_t index_bytes = bags->count() * std::int64_t{sizeof(std::int64_t)};
  return {std::move(call), "bytes", changed, 2 * changed + index_bytes};
}

}  // namespace sylvite::bench
