#include "dlrm/recommender.h"

#include <algorithm>
#include <array>

namespace example {

using sylvite::Activation, sylvite::View;

Recommender::Mlp::Mlp(const Weights& weights, const std::string& name,
                      sylvite::WeightFormat format) {
  do {
    layers_.emplace_back(weights, name + std::to_string(layers_.size()), format);
  } while (weights.contains(name + std::to_string(layers_.size()) + ".weight"));
}

void Recommender::Mlp::operator()(View x, const View& out, Activation last) const {
  thread_local std::array<Buffer, 2> in_turn;
  for (std::size_t i = 0; i + 1 < layers_.size(); ++i) {
    const View next = in_turn.at(i % 2).shaped({x.shape()[0], layers_[i].width()});
    layers_[i](x, next, Activation::relu);
    x = next;
  }
  layers_.back()(x, out, last);
}

Recommender::Recommender(const Weights& weights, sylvite::WeightFormat format)
    : dense_width_(weights("bottom.0.weight").shape()[1]),
      bottom_(weights, "bottom.", format),
      top_(weights, "top.", format) {
  while (weights.contains("tables." + std::to_string(tables_.size()))) {
    sylvite::use_huge_pages(
        tables_.emplace_back(weights("tables." + std::to_string(tables_.size()))));
  }
}

// Each thread takes some of a large batch through the whole model, so that the activations stay in
// its core's cache. A small batch is one task, whose operators share the threads themselves.
void Recommender::score(const Samples& samples, float* probabilities) const {
  constexpr std::int64_t kMostInTask = 96;
  const std::int64_t tasks = (samples.count + kMostInTask - 1) / kMostInTask;
  sylvite::parallel_for(tasks, [&](std::int64_t task) {
    const std::int64_t first = samples.count * task / tasks;
    score_some(samples, first, samples.count * (task + 1) / tasks - first, probabilities + first);
  });
}

void Recommender::score_some(const Samples& samples, std::int64_t first, std::int64_t count,
                             float* out) const {
  thread_local Buffer of_vectors, of_dots, of_features;
  const std::int64_t width = bottom_.width(), each = std::ssize(tables_) + 1;

  // Each sample's vectors lie side by side: the MLP's, and then those that the lookups write.
  float* const vectors = of_vectors.floats(count * each * width);
  bottom_({samples.dense + first * dense_width_, {count, dense_width_}},
          {vectors, {count, width}, {each * width, 1}}, Activation::relu);
  std::vector<sylvite::BagLookup> lookups;
  lookups.reserve(tables_.size());
  for (const View& table : tables_) {
    const auto [rows, length] = samples.bags.at(lookups.size());
    lookups.push_back({table, {rows + first * length, {count, length}}});
    if (table.dtype().code == SYLVITE_UINT)
      lookups.back().options.table_format = sylvite::TableFormat::rowwise_8bit;
  }
  sylvite::embedding_bag_tables(lookups,
                                {vectors + width, {count, (each - 1) * width}, {each * width, 1}});

  const View all(vectors, {count, each, width});
  float* const dots = of_dots.floats(count * each * each);
  sylvite::matmul(all, all, {dots, {count, each, each}}, {.transpose_b = true});

  // The top MLP takes the bottom's vector, and the dot products below the diagonal.
  const View features = of_features.shaped({count, width + each * (each - 1) / 2});
  auto* next = static_cast<float*>(features.tensor().data);
  for (std::int64_t sample = 0; sample < count; ++sample) {
    next = std::copy_n(vectors + sample * each * width, width, next);
    for (std::int64_t i = 1; i < each; ++i)
      next = std::copy_n(dots + (sample * each + i) * each, i, next);
  }
  top_(features, {out, {count, 1}}, Activation::sigmoid);
}

}  // namespace example
