#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "array.h"
#include "trial.h"

namespace sylvite::bench {
namespace {

using Indices = std::vector<std::int64_t>;

Indices random_indices(std::int64_t count, std::int64_t rows, bool skewed) {
  constexpr std::int64_t kScatter = 2'654'435'761;  // A prime: popular rows are not neighbours.
  std::mt19937_64 generator(1);
  std::uniform_real_distribution<double> uniform;
  Indices indices(count);
  for (std::int64_t& index : indices) {
    const double u = uniform(generator);
    index = skewed ? static_cast<std::int64_t>(std::pow(rows, u)) * kScatter % rows
                   : static_cast<std::int64_t>(u * static_cast<double>(rows));
  }
  return indices;
}

Indices bag_offsets(std::int64_t bags, std::int64_t count, bool skewed) {
  Indices offsets(bags);
  for (std::int64_t bag = 1; bag < bags; ++bag) {
    offsets[bag] = skewed ? count / 2 + (bag - 1) * (count / 2) / (bags - 1) : bag * count / bags;
  }
  return offsets;
}

std::shared_ptr<std::int64_t> send(const Indices& indices, const Device& device) {
  const auto copy = std::make_shared<Indices>(indices);
  return std::static_pointer_cast<std::int64_t>(
      device.mirror({copy, copy->data()}, copy->size() * sizeof(std::int64_t)));
}

EmbeddingBagOptions options_of(const Workload& workload) {
  const std::map<std::string, BagMode> modes = {
      {"sum", BagMode::sum}, {"mean", BagMode::mean}, {"max", BagMode::max}};
  EmbeddingBagOptions options{.mode = modes.at(workload.text("mode"))};
  if (workload.has("padding_idx")) options.padding_idx = std::stoll(workload.text("padding_idx"));
  return options;
}

double reduce(const std::vector<double>& terms, BagMode mode) {
  if (terms.empty()) return 0;
  if (mode == BagMode::max) return *std::ranges::max_element(terms);
  const double sum = std::accumulate(terms.begin(), terms.end(), 0.0);
  return mode == BagMode::mean ? sum / static_cast<double>(terms.size()) : sum;
}

}  // namespace

Trial embedding_bag_trial(const Workload& workload, const Device& device) {
  const std::int64_t rows = workload.shape("table").at(0);
  const std::int64_t width = workload.shape("table").at(1);
  const std::int64_t bags = workload.shape("bags").at(0);
  const std::int64_t count = product(workload.shape("bags"));
  const bool skewed = workload.has("skewed");
  const EmbeddingBagOptions options = options_of(workload);
  const auto table = std::make_shared<Array>(workload.type_name(), Shape{rows, width});
  const auto out = std::make_shared<Array>(workload.type_name(), Shape{bags, width});

  // Index sets take turns, and together gather the table's size several times over.
  const std::int64_t sets = std::max<std::int64_t>(8, 4 * rows / count);
  const Indices indices = random_indices(sets * count, rows, skewed);
  const Indices offsets = bag_offsets(bags, count, skewed);

  auto call = [table, out, count, sets, options, &device, table_view = table->send_to(device),
               out_view = out->send_to(device), all_sets = send(indices, device),
               starts = send(offsets, device), bags, set = std::int64_t{0}]() mutable {
    embedding_bag(table_view, device.view(all_sets.get() + set * count, {count}),
                  device.view(starts.get(), {bags}), out_view, options, device.context());
    if (++set == sets) set = 0;
  };
  call();
  out->fetch_from(device);
  out->check([&](std::int64_t i) {
    const std::int64_t bag = i / width;
    std::vector<double> terms;
    for (std::int64_t j = offsets[bag]; j < (bag + 1 < bags ? offsets[bag + 1] : count); ++j) {
      if (indices[j] == options.padding_idx) continue;
      terms.push_back(table->get(indices[j] * width + i % width));
    }
    return reduce(terms, options.mode);
  });
  const std::int64_t gathered = count * width * table->element_bytes();
  const std::int64_t index_bytes = (count + bags) * std::int64_t{sizeof(std::int64_t)};
  return {std::move(call), "bytes", gathered, gathered + index_bytes + out->bytes()};
}

}  // namespace sylvite::bench
