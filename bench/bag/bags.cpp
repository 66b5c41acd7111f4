#include "bags.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace sylvite::bench {
namespace {

using Indices = std::vector<std::int64_t>;

// The index sets together gather the table's size several times over.
Bags::Sizes sizes_of(const Workload& workload) {
  const std::int64_t rows = workload.shape("table").at(0);
  const std::int64_t bags = workload.shape("bags").at(0);
  const std::int64_t length = workload.shape("bags").at(1);
  const std::int64_t sets = std::max(Bags::kFewestSets, 4 * rows / (bags * length));
  return {rows, bags, length, sets, workload.has("skewed")};
}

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

std::shared_ptr<std::int64_t> send(const std::shared_ptr<Indices>& indices, const Device& device) {
  return std::static_pointer_cast<std::int64_t>(
      device.mirror({indices, indices->data()}, indices->size() * sizeof(std::int64_t)));
}

}  // namespace

Bags::Bags(const Sizes& sizes, const Device& device)
    : sizes_(sizes),
      device_(device),
      indices_(std::make_shared<Indices>(
          random_indices(sizes.sets * count(), sizes.rows, sizes.skewed))),
      offsets_(std::make_shared<Indices>(bag_offsets(sizes.bags, count(), sizes.skewed))),
      indices_mirror_(send(indices_, device)),
      offsets_mirror_(send(offsets_, device)) {}

Bags::Bags(const Workload& workload, const Device& device) : Bags(sizes_of(workload), device) {}

std::int64_t Bags::bytes() const { return (count() + size()) * std::int64_t{sizeof(std::int64_t)}; }

View Bags::next_indices() {
  const std::int64_t* set = indices_mirror_.get() + next_set_ * count();
  if (++next_set_ == sizes_.sets) next_set_ = 0;
  return device_.view(set, {count()});
}

std::span<const std::int64_t> Bags::entries() const { return std::span(*indices_).first(count()); }

std::span<const std::int64_t> Bags::entries(std::int64_t bag) const {
  const std::int64_t end = bag + 1 < size() ? (*offsets_)[bag + 1] : count();
  return entries().first(end).subspan((*offsets_)[bag]);
}

std::int64_t Bags::bag_of(std::int64_t entry) const {
  return std::ranges::upper_bound(*offsets_, entry) - offsets_->begin() - 1;
}

std::vector<std::int64_t> Bags::distinct_rows() const {
  Indices rows(entries().begin(), entries().end());
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  return rows;
}

}  // namespace sylvite::bench
