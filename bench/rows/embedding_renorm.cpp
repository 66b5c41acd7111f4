// The workload of embedding_renorm, with the 2-norm.
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "bag/bags.h"
#include "bag/table.h"
#include "trial/trial.h"

namespace sylvite::bench {
namespace {

void define(Trial& trial) {
  const double max_norm = std::stod(trial.workload().text("max_norm"));
  const Table original = Table::input(trial, "original", trial.workload().shape("table"));
  const Bags bags(trial);
  const Array table = trial.output_in_place("table", original);
  // Under a fixed limit only the first calls would write, so it falls by this factor in each turn.
  const Array decay = trial.input("decay", {}, "f64");
  decay.set(0, 0.99999);

  trial.call = [=, context = trial.context()](std::int64_t turn) {
    const double limit = max_norm * std::pow(decay.get(0), turn);
    embedding_renorm(table.view(), bags.indices(turn), limit, 2, {}, context);
  };
  const std::vector<std::int64_t> named = bags.distinct_rows();
  trial.expect(table, [=](std::int64_t i) {
    const std::int64_t row = i / original.width();
    if (!std::ranges::binary_search(named, row)) return original.value(i);
    double squares = 0;
    for (std::int64_t column = 0; column < original.width(); ++column) {
      squares += std::pow(original.value(row, column), 2);
    }
    return original.value(i) * std::min(1.0, max_norm / (std::sqrt(squares) + 1e-7));
  });
  const std::int64_t changed = std::ssize(named) * original.row_bytes();
  trial.work = {"bytes", changed, 2 * changed + bags.count() * std::int64_t{sizeof(std::int64_t)}};
}

const Definition kRenorm("embedding_renorm", define);

}  // namespace
}  // namespace sylvite::bench
