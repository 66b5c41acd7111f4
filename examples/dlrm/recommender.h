// A DLRM recommender (Naumov et al., 2019): an MLP on the dense features, a lookup in each table,
// the dot products of all pairs of those vectors, and an MLP on top.
#pragma once

#include <cstdint>
#include <vector>

#include "layers.h"

namespace example {

struct Samples {
  // One table's bags: `length` rows for each sample.
  struct Bags {
    const std::int32_t* rows;
    std::int64_t length;
  };

  std::int64_t count;
  const float* dense;
  std::vector<Bags> bags;
};

// Any number of threads may call one recommender at once.
class Recommender {
 public:
  // The weights are bottom.N and top.N, each with a .weight and a .bias, and tables.N. A uint8
  // table has 8-bit rows.
  Recommender(const Weights& weights, sylvite::WeightFormat format);

  // Writes the probability of a click, for each sample.
  void score(const Samples& samples, float* probabilities) const;

 private:
  class Mlp {
   public:
    Mlp(const Weights& weights, const std::string& name, sylvite::WeightFormat format);
    [[nodiscard]] std::int64_t width() const { return layers_.back().width(); }
    void operator()(sylvite::View x, const sylvite::View& out, sylvite::Activation last) const;

   private:
    std::vector<Linear> layers_;
  };

  void score_some(const Samples& samples, std::int64_t first, std::int64_t count, float* out) const;

  std::int64_t dense_width_;
  Mlp bottom_, top_;
  std::vector<sylvite::View> tables_;
};

}  // namespace example
