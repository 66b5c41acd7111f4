#include <algorithm>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "array.h"
#include "bags.h"
#include "table.h"
#include "trial.h"

namespace sylvite::bench {
namespace {

EmbeddingBagOptions options_of(const Workload& workload) {
  const std::map<std::string, BagMode> modes = {
      {"sum", BagMode::sum}, {"mean", BagMode::mean}, {"max", BagMode::max}};
  EmbeddingBagOptions options{.mode = modes.at(workload.text("mode")),
                              .table_format = format_of(workload)};
  if (workload.has("padding_idx")) options.padding_idx = std::stoll(workload.text("padding_idx"));
  return options;
}

double pooled(const Table& table, std::span<const std::int64_t> rows, std::int64_t column,
              const EmbeddingBagOptions& options = {}) {
  std::vector<double> terms;
  for (const std::int64_t row : rows) {
    if (row != options.padding_idx) terms.push_back(table.value(row, column));
  }
  if (terms.empty()) return 0;
  if (options.mode == BagMode::max) return *std::ranges::max_element(terms);
  const double sum = std::accumulate(terms.begin(), terms.end(), 0.0);
  return options.mode == BagMode::mean ? sum / static_cast<double>(terms.size()) : sum;
}

}  // namespace

Trial embedding_bag_trial(const Workload& workload, const Device& device) {
  const EmbeddingBagOptions options = options_of(workload);
  const auto table =
      std::make_shared<Table>(workload.type_name(), workload.shape("table"), options.table_format);
  const auto bags = std::make_shared<Bags>(workload, device);
  const std::int64_t width = table->width();
  const auto out = std::make_shared<Array>(workload.type_name(), Shape{bags->size(), width});

  const auto call = [table, bags, out, options, &device, table_view = table->send_to(device),
                     offsets = std::optional(bags->offsets()), out_view = out->send_to(device)] {
    embedding_bag(table_view, bags->next_indices(), offsets, out_view, options, device.context());
  };
  const auto checked_result = [=, &device]() -> const Array& {
    bags->rewind();
    out->refill(device, call);
    out->check([&](std::int64_t i) {
      return pooled(*table, bags->entries(i / width), i % width, options);
    });
    return *out;
  };
  const std::int64_t gathered = bags->count() * table->row_bytes();
  return {call, "bytes", gathered, gathered + bags->bytes() + out->bytes(), checked_result};
}

Trial embedding_bag_tables_trial(const Workload& workload, const Device& device) {
  const Shape rows = workload.shape("rows");
  const Shape lengths = workload.shape("lengths");
  const std::int64_t width = std::stoll(workload.text("width"));
  const std::int64_t samples = std::stoll(workload.text("samples"));
  const std::int64_t columns = std::ssize(rows) * width;
  const auto out = std::make_shared<Array>(workload.type_name(), Shape{samples, columns});

  std::vector<std::shared_ptr<Table>> tables;
  std::vector<std::shared_ptr<Bags>> bags;
  std::vector<std::vector<BagLookup>> sets(Bags::kFewestSets);
  std::int64_t gathered = 0;
  std::int64_t index_bytes = 0;
  for (std::size_t t = 0; t < rows.size(); ++t) {
    tables.push_back(std::make_shared<Table>(workload.type_name(), Shape{rows[t], width}));
    bags.push_back(std::make_shared<Bags>(Bags::Sizes{rows[t], samples, lengths.at(t)}, device));
    const View table = tables[t]->send_to(device);
    for (auto& set : sets) set.push_back({table, bags[t]->next_indices(), bags[t]->offsets()});
    gathered += bags[t]->count() * tables[t]->row_bytes();
    index_bytes += bags[t]->bytes();
  }

  auto call = [tables, bags, sets, out, &device, out_view = out->send_to(device),
               calls = std::size_t{0}]() mutable {
    embedding_bag_tables(sets[calls++ % sets.size()], out_view, device.context());
  };
  call();
  out->fetch_from(device);
  out->check([&](std::int64_t i) {
    const std::int64_t t = i % columns / width;
    return pooled(*tables[t], bags[t]->entries(i / columns), i % width);
  });
  return {std::move(call), "bytes", gathered, gathered + index_bytes + out->bytes()};
}

}  // namespace sylvite::bench
