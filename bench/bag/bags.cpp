#include "bag/bags.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

namespace sylvite::bench {
namespace {

// The index sets together gather the table's size several times over. A peer needs an object for
// each set, which limits their number.
Bags::Sizes sizes_of(const Workload& workload) {
  constexpr std::int64_t kMostSets = 20'000;
  const std::int64_t rows = workload.shape("table").at(0);
  const std::int64_t bags = workload.shape("bags").at(0);
  const std::int64_t length = workload.shape("bags").at(1);
  const std::int64_t sets = std::clamp(4 * rows / (bags * length), Bags::kFewestSets, kMostSets);
  return {rows, bags, length, sets, workload.has("skewed")};
}

void draw_indices(std::span<std::int64_t> indices, std::int64_t rows, bool skewed) {
  constexpr std::int64_t kScatter = 2'654'435'761;  // A prime: popular rows are not neighbours.
  std::mt19937_64 generator(1);
  std::uniform_real_distribution<double> uniform;
  for (std::int64_t& index : indices) {
    const double u = uniform(generator);
    index = skewed ? static_cast<std::int64_t>(std::pow(rows, u)) * kScatter % rows
                   : static_cast<std::int64_t>(u * static_cast<double>(rows));
  }
}

void place_offsets(std::span<std::int64_t> offsets, std::int64_t count, bool skewed) {
  const std::int64_t bags = std::ssize(offsets);
  offsets[0] = 0;
  for (std::int64_t bag = 1; bag < bags; ++bag) {
    offsets[bag] = skewed ? count / 2 + (bag - 1) * (count / 2) / (bags - 1) : bag * count / bags;
  }
}

}  // namespace

BagMode mode_of(const Workload& workload) {
  const std::map<std::string, BagMode> modes = {
      {"sum", BagMode::sum}, {"mean", BagMode::mean}, {"max", BagMode::max}};
  return workload.has("mode") ? modes.at(workload.text("mode")) : BagMode::sum;
}

Bags::Bags(Trial& trial, const Sizes& sizes, const std::string& suffix)
    : sizes_(sizes),
      indices_(trial.input("indices" + suffix, {sizes.sets, count()}, "i64")),
      offsets_(trial.input("offsets" + suffix, {size()}, "i64")) {
  draw_indices(indices_.memory<std::int64_t>(), sizes.rows, sizes.skewed);
  place_offsets(offsets_.memory<std::int64_t>(), count(), sizes.skewed);
}

Bags::Bags(Trial& trial) : Bags(trial, sizes_of(trial.workload())) {}

std::int64_t Bags::bytes() const { return (count() + size()) * indices_.element_bytes(); }

std::span<const std::int64_t> Bags::entries() const {
  return indices_.memory<std::int64_t>().first(count());
}

std::span<const std::int64_t> Bags::entries(std::int64_t bag) const {
  const auto offsets = offsets_.memory<std::int64_t>();
  return entries().first(bag + 1 < size() ? offsets[bag + 1] : count()).subspan(offsets[bag]);
}

std::int64_t Bags::bag_of(std::int64_t entry) const {
  const auto offsets = offsets_.memory<std::int64_t>();
  return std::ranges::upper_bound(offsets, entry) - offsets.begin() - 1;
}

std::vector<std::int64_t> Bags::distinct_rows() const {
  std::vector<std::int64_t> rows(entries().begin(), entries().end());
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  return rows;
}

}  // namespace sylvite::bench
