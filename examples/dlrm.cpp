// Scores a batch with a DLRM-style recommender (Naumov et al., 2019), with no framework: an MLP on
// the dense features, a lookup in each of 26 tables, the dot products of all pairs of those
// vectors, and an MLP on top. The weights are random. Some samples are checked with plain loops.
#include <sylvite/sylvite.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <numeric>
#include <random>
#include <vector>

namespace {

using Floats = std::vector<float>;
using Doubles = std::vector<double>;

constexpr std::int64_t kBatch = 2048, kDense = 13, kTables = 26, kWidth = 64;
constexpr std::int64_t kVectors = kTables + 1, kPairs = kVectors * kTables / 2;

std::mt19937 generator(1);

Floats random_floats(std::int64_t count, float limit) {
  std::uniform_real_distribution<float> uniform(-limit, limit);
  Floats values(count);
  for (float& value : values) value = uniform(generator);
  return values;
}

class Mlp {
 public:
  explicit Mlp(const std::vector<std::int64_t>& widths) {
    for (std::size_t i = 1; i < widths.size(); ++i) {
      const std::int64_t in = widths[i - 1], out = widths[i];
      layers_.push_back({in, out, random_floats(out * in, std::sqrt(6.0F / static_cast<float>(in))),
                         random_floats(out, 0.1F), Floats(kBatch * out)});
    }
  }

  // Every layer but the last ends in a ReLU.
  const Floats& operator()(const Floats& input) {
    const Floats* x = &input;
    for (Layer& layer : layers_) {
      sylvite::matmul({*x, {kBatch, layer.in}}, {layer.weight, {layer.out, layer.in}},
                      {layer.result, {kBatch, layer.out}}, {.transpose_b = true});
      const float least = floor_of(layer);
      for (auto row = layer.result.begin(); row != layer.result.end(); row += layer.out) {
        std::transform(row, row + layer.out, layer.bias.begin(), row,
                       [=](float sum, float bias) { return std::max(sum + bias, least); });
      }
      x = &layer.result;
    }
    return *x;
  }

  [[nodiscard]] Doubles by_loops(Doubles x) const {
    for (const Layer& layer : layers_) {
      Doubles y(layer.out);
      for (std::int64_t j = 0; j < layer.out; ++j) {
        const double sum = std::inner_product(x.begin(), x.end(), &layer.weight[j * layer.in], 0.0);
        y[j] = std::max<double>(sum + layer.bias[j], floor_of(layer));
      }
      x = y;
    }
    return x;
  }

 private:
  struct Layer {
    std::int64_t in, out;
    Floats weight, bias, result;
  };

  [[nodiscard]] float floor_of(const Layer& layer) const {
    return &layer == &layers_.back() ? -INFINITY : 0.0F;
  }

  std::vector<Layer> layers_;
};

// A categorical feature: its table, and each sample's bag of rows.
struct Feature {
  Feature(std::int64_t rows, int longest_bag)
      : rows(rows), table(random_floats(rows * kWidth, 0.1F)) {
    for (std::int64_t sample = 0; sample < kBatch; ++sample) {
      for (auto left = generator() % (longest_bag + 1); left > 0; --left) {
        indices.push_back(static_cast<int>(generator() % rows));
      }
      offsets.push_back(static_cast<int>(indices.size()));
    }
  }

  std::int64_t rows;
  Floats table;
  std::vector<int> indices, offsets{0};
};

class Recommender {
 public:
  Recommender() {
    for (int t = 0; t < kTables; ++t) features_.emplace_back(100 << t % 12, 1 + 3 * (t % 9));
  }

  // The logit of a click, for each sample.
  const Floats& score() {
    // Each sample's vectors lie side by side: the MLP's, and then those that the lookups write.
    const Floats& embedded = bottom_(dense_);
    std::vector<sylvite::BagLookup> lookups;
    for (const Feature& f : features_) {
      lookups.push_back(
          {{f.table, {f.rows, kWidth}}, f.indices, f.offsets, {.include_last_offset = true}});
    }
    sylvite::embedding_bag_tables(
        lookups, {&vectors_[kWidth], {kBatch, kTables * kWidth}, {kVectors * kWidth, 1}});
    for (std::int64_t s = 0; s < kBatch; ++s) {
      std::copy_n(&embedded[s * kWidth], kWidth, &vectors_[s * kVectors * kWidth]);
    }

    const sylvite::View all(vectors_, {kBatch, kVectors, kWidth});
    sylvite::matmul(all, all, {dots_, {kBatch, kVectors, kVectors}}, {.transpose_b = true});

    float* next = interactions_.data();
    for (std::int64_t s = 0; s < kBatch; ++s) {
      next = std::copy_n(&embedded[s * kWidth], kWidth, next);
      for (std::int64_t i = 0; i < kVectors; ++i) {
        next = std::copy_n(&dots_[(s * kVectors + i) * kVectors], i, next);
      }
    }
    return top_(interactions_);
  }

  [[nodiscard]] double score_by_loops(std::int64_t sample) const {
    const float* const dense = &dense_[sample * kDense];
    std::vector<Doubles> vectors{bottom_.by_loops({dense, dense + kDense})};
    for (const Feature& f : features_) {
      Doubles& sum = vectors.emplace_back(kWidth);
      for (int j = f.offsets[sample]; j < f.offsets[sample + 1]; ++j) {
        for (int c = 0; c < kWidth; ++c) sum[c] += f.table[f.indices[j] * kWidth + c];
      }
    }
    Doubles interactions = vectors[0];
    for (auto a = vectors.begin(); a != vectors.end(); ++a) {
      for (auto b = vectors.begin(); b != a; ++b) {
        interactions.push_back(std::inner_product(a->begin(), a->end(), b->begin(), 0.0));
      }
    }
    return top_.by_loops(interactions)[0];
  }

 private:
  Mlp bottom_{{kDense, 512, 256, kWidth}}, top_{{kWidth + kPairs, 512, 256, 1}};
  std::vector<Feature> features_;
  Floats dense_ = random_floats(kBatch * kDense, 1);
  Floats vectors_ = Floats(kBatch * kVectors * kWidth);
  Floats dots_ = Floats(kBatch * kVectors * kVectors);
  Floats interactions_ = Floats(kBatch * (kWidth + kPairs));
};

}  // namespace

int main() try {
  Recommender model;
  const Floats logits = model.score();
  for (std::int64_t sample = 0; sample < kBatch; sample += 89) {
    if (!(std::abs(logits[sample] - model.score_by_loops(sample)) < 1e-4)) {
      std::fprintf(stderr, "dlrm: sample %td has the wrong score\n", sample);
      return 1;
    }
  }
  std::printf("Sample 0 clicks with probability %.4f\n", 1 / (1 + std::exp(-logits[0])));

  Doubles milliseconds(15);
  for (double& each : milliseconds) {
    const auto start = std::chrono::steady_clock::now();
    model.score();
    each =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(milliseconds);
  std::printf("A batch of %td takes %.1f ms\n", kBatch, milliseconds[milliseconds.size() / 2]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "dlrm: %s\n", error.what());
  return 1;
}
