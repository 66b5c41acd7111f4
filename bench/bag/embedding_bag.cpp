// The workloads of embedding_bag and embedding_bag_tables.
#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bag/bags.h"
#include "bag/table.h"
#include "trial/trial.h"

namespace sylvite::bench {
namespace {

EmbeddingBagOptions options_of(const Workload& workload) {
  EmbeddingBagOptions options{.mode = mode_of(workload), .table_format = format_of(workload)};
  if (workload.has("padding_idx")) options.padding_idx = std::stoll(workload.text("padding_idx"));
  return options;
}

Expected pooled(const Table& table, std::span<const std::int64_t> rows, std::int64_t column,
                const EmbeddingBagOptions& options = {}, double rounding_per_term = 0) {
  std::vector<double> terms;
  for (const std::int64_t row : rows) {
    if (row != options.padding_idx) terms.push_back(table.value(row, column));
  }
  if (terms.empty()) return 0;
  if (options.mode == BagMode::max) return *std::ranges::max_element(terms);
  const auto sum = static_cast<double>(std::accumulate(terms.begin(), terms.end(), 0.0L));
  const auto count = static_cast<double>(terms.size());
  if (options.mode == BagMode::mean) return {sum / count, 1, count * rounding_per_term};
  // A long bag repeats its popular rows, so its partial sums grow in step with its length.
  return {sum, std::max(1.0, count / 100), count * rounding_per_term};
}

void define_one_table(Trial& trial) {
  const Workload& workload = trial.workload();
  const EmbeddingBagOptions options = options_of(workload);
  const Table table = Table::input(trial, "table", workload.shape("table"), options.table_format);
  const Bags bags(trial);
  const std::int64_t width = table.width();
  const Array out = trial.output("out", {bags.size(), width});

  trial.call = [=, offsets = std::optional(bags.offsets()),
                context = trial.context()](std::int64_t turn) {
    embedding_bag(table.view(), bags.indices(turn), offsets, out.view(), options, context);
  };
  // On CUDA a bag is one chain of f32 additions, in which a popular row rounds the same way each
  // time. A tenth of the worst case is ample.
  const double rounding = trial.device().is_cuda() && workload.has("skewed") ? 0x1p-24 / 10 : 0;
  trial.expect(out, [=](std::int64_t i) {
    return pooled(table, bags.entries(i / width), i % width, options, rounding);
  });
  const std::int64_t gathered = bags.count() * table.row_bytes();
  trial.work = {"bytes", gathered, gathered + bags.bytes() + out.bytes()};
}

void define_many_tables(Trial& trial) {
  const Workload& workload = trial.workload();
  const Shape rows = workload.shape("rows");
  const Shape lengths = workload.shape("lengths");
  const std::int64_t width = std::stoll(workload.text("width"));
  const std::int64_t samples = std::stoll(workload.text("samples"));
  const std::int64_t columns = std::ssize(rows) * width;
  const Array out = trial.output("out", {samples, columns});

  std::vector<Table> tables;
  std::vector<Bags> bags;
  std::vector<std::vector<BagLookup>> sets(Bags::kFewestSets);
  std::int64_t gathered = 0;
  std::int64_t index_bytes = 0;
  for (std::size_t t = 0; t < rows.size(); ++t) {
    const std::string number = std::to_string(t);
    tables.push_back(Table::input(trial, "table" + number, {rows[t], width}));
    bags.emplace_back(trial, Bags::Sizes{rows[t], samples, lengths.at(t)}, number);
    for (std::int64_t turn = 0; turn < Bags::kFewestSets; ++turn) {
      sets[turn].push_back({tables[t].view(), bags[t].indices(turn), bags[t].offsets()});
    }
    gathered += bags[t].count() * tables[t].row_bytes();
    index_bytes += bags[t].bytes();
  }

  trial.call = [=, context = trial.context()](std::int64_t turn) {
    embedding_bag_tables(sets[turn % Bags::kFewestSets], out.view(), context);
  };
  trial.expect(out, [=](std::int64_t i) {
    const std::int64_t t = i % columns / width;
    return pooled(tables[t], bags[t].entries(i / columns), i % width);
  });
  trial.work = {"bytes", gathered, gathered + index_bytes + out.bytes()};
}

const Definition kOneTable("embedding_bag", define_one_table);
const Definition kManyTables("embedding_bag_tables", define_many_tables);

}  // namespace
}  // namespace sylvite::bench
