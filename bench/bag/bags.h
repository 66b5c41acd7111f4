// Random bags among a trial's inputs, for every operator that takes indices.
#ifndef SYLVITE_BENCH_BAG_BAGS_H_
#define SYLVITE_BENCH_BAG_BAGS_H_

#include <sylvite/sylvite.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "trial/trial.h"

namespace sylvite::bench {

class Bags {
 public:
  static constexpr std::int64_t kFewestSets = 8;

  struct Sizes {
    std::int64_t rows, bags, length;
    std::int64_t sets = kFewestSets;  // Of indices. They take turns, to keep rows out of cache.
    bool skewed = false;
  };

  // Adds the inputs `indices`, with a set in each row, and `offsets`. Their names end in `suffix`.
  Bags(Trial& trial, const Sizes& sizes, const std::string& suffix = "");
  explicit Bags(Trial& trial);  // From the settings `table`, `bags` and `skewed`.

  [[nodiscard]] std::int64_t size() const { return sizes_.bags; }
  [[nodiscard]] std::int64_t count() const { return sizes_.bags * sizes_.length; }
  [[nodiscard]] std::int64_t bytes() const;  // Of what one call reads.

  [[nodiscard]] View indices(std::int64_t turn) const {
    return indices_.row_view<const std::int64_t>(turn % sizes_.sets);
  }
  [[nodiscard]] const View& offsets() const { return offsets_.view(); }

  // For a reference. These describe the set of turn 0.
  [[nodiscard]] std::span<const std::int64_t> entries() const;
  [[nodiscard]] std::span<const std::int64_t> entries(std::int64_t bag) const;
  [[nodiscard]] std::int64_t bag_of(std::int64_t entry) const;
  [[nodiscard]] std::vector<std::int64_t> distinct_rows() const;  // Ascending.

 private:
  Sizes sizes_;
  Array indices_, offsets_;
};

// From the setting `mode`. It is a sum unless that says otherwise.
BagMode mode_of(const Workload& workload);

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_BAG_BAGS_H_
