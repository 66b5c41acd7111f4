// The workload of update_rows, by SGD or, with the setting `adagrad`, by that.
#include <cmath>
#include <cstdint>
#include <random>

#include "bag/bags.h"
#include "trial/trial.h"

namespace sylvite::bench {
namespace {

// Each set ascends, as a coalesced gradient's rows do, with one row from each stretch of the table.
Array add_indices(Trial& trial, std::int64_t rows, std::int64_t count) {
  const Array indices = trial.input("indices", {Bags::kFewestSets, count}, "i64");
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): runs are to repeat.
  const std::int64_t stretch = rows / count;
  for (std::int64_t i = 0; i < indices.size(); ++i) {
    const std::int64_t within = std::uniform_int_distribution<std::int64_t>(0, stretch - 1)(random);
    indices.set(i, static_cast<double>(i % count * stretch + within));
  }
  return indices;
}

void define(Trial& trial) {
  constexpr double kRate = 0.01;
  const Shape shape = trial.workload().shape("table");
  const std::int64_t width = shape[1], count = trial.workload().shape("bags")[0];
  const Array original = trial.input("original", shape),
              values = trial.input("values", {count, width});
  const Array indices = add_indices(trial, shape[0], count);
  const Array table = trial.output_in_place("table", original);
  // 0 for a row that is not named.
  const auto gradient = [=](std::int64_t i) {
    const std::int64_t row = i / width, entry = row / (shape[0] / count);
    const bool is_named = entry < count && indices.get(entry) == static_cast<double>(row);
    return is_named ? values.get(entry * width + i % width) : 0;
  };
  UpdateOptions options;
  const bool is_adagrad = trial.workload().has("adagrad");
  if (is_adagrad) {
    const Array ones = trial.input("ones", shape, "f32");
    for (std::int64_t i = 0; i < ones.size(); ++i) ones.set(i, 1);
    options.rule = UpdateRule::adagrad;
    const Array squares = trial.output_in_place("squares", ones);
    options.squares = squares.view();
    trial.expect(squares, [=](std::int64_t i) { return 1 + gradient(i) * gradient(i); });
  }

  trial.call = [=, context = trial.context()](std::int64_t turn) {
    const View named = indices.row_view<const std::int64_t>(turn % Bags::kFewestSets);
    update_rows(table.view(), named, values.view(), kRate, options, context);
  };
  trial.expect(table, [=](std::int64_t i) {
    const double g = gradient(i);
    return original.get(i) - kRate * (is_adagrad ? g / std::sqrt(1 + g * g) : g);
  });
  const std::int64_t of_rows = values.bytes(), of_state = is_adagrad ? 4 * values.size() : 0;
  trial.work = {"bytes", of_rows, 3 * of_rows + 2 * of_state + 8 * count};
}

const Definition kUpdateRows("update_rows", define);

}  // namespace
}  // namespace sylvite::bench
