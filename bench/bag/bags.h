// Random bags on a device, for every operator that takes indices.
#ifndef SYLVITE_BENCH_BAGS_H_
#define SYLVITE_BENCH_BAGS_H_

#include <sylvite/sylvite.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "device.h"
#include "workload.h"

namespace sylvite::bench {

class Bags {
 public:
  static constexpr std::int64_t kFewestSets = 8;

  struct Sizes {
    std::int64_t rows, bags, length;
    std::int64_t sets = kFewestSets;  // Of indices. They take turns, to keep rows out of cache.
    bool skewed = false;
  };

  Bags(const Sizes& sizes, const Device& device);
  Bags(const Workload& workload, const Device& device);

  [[nodiscard]] std::int64_t size() const { return sizes_.bags; }
  [[nodiscard]] std::int64_t count() const { return sizes_.bags * sizes_.length; }
  [[nodiscard]] std::int64_t bytes() const;  // Of what one call reads.

  [[nodiscard]] View next_indices();
  void rewind() { next_set_ = 0; }
  [[nodiscard]] View offsets() const { return device_.view(offsets_mirror_.get(), {size()}); }

  // For checking a result. These describe the first set.
  [[nodiscard]] std::span<const std::int64_t> entries() const;
  [[nodiscard]] std::span<const std::int64_t> entries(std::int64_t bag) const;
  [[nodiscard]] std::int64_t bag_of(std::int64_t entry) const;
  [[nodiscard]] std::vector<std::int64_t> distinct_rows() const;  // Ascending.

 private:
  Sizes sizes_;
  const Device& device_;
  std::shared_ptr<std::vector<std::int64_t>> indices_, offsets_;
  std::shared_ptr<std::int64_t> indices_mirror_, offsets_mirror_;
  std::int64_t next_set_ = 0;
};

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_BAGS_H_
