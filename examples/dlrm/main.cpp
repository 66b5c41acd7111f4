// Scores batches with a DLRM of random weights, in f32 and int8, and with no framework. Some
// samples are checked against plain loops.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <deque>
#include <numeric>
#include <random>

#include "dlrm/recommender.h"

namespace {

using Floats = std::vector<float>;
using Doubles = std::vector<double>;

constexpr std::int64_t kBatch = 2048, kDense = 13, kTables = 26, kQuantised = 8, kWidth = 128;
constexpr std::int64_t kFeatures = kWidth + (kTables + 1) * kTables / 2;

class RandomModel {
 public:
  RandomModel() {
    add_mlp("bottom.", {kDense, 512, 256, kWidth});
    add_mlp("top.", {kFeatures, 1024, 1024, 512, 256, 1});
    samples.dense = add("dense", {kBatch, kDense}, 1).data();
    for (int t = 0; t < kTables; ++t) add_table(t, 100 << t % 10, 1 + t % 9);
  }

  [[nodiscard]] double score_by_loops(std::int64_t sample) const {
    const float* const dense = samples.dense + sample * kDense;
    std::vector<Doubles> vectors{mlp_by_loops("bottom.", {dense, dense + kDense})};
    for (double& value : vectors[0]) value = std::max(value, 0.0);
    for (const auto& [rows, length] : samples.bags) {
      const Floats& table = values_.at("tables." + std::to_string(vectors.size() - 1));
      Doubles& sum = vectors.emplace_back(kWidth);
      for (std::int64_t j = sample * length; j < (sample + 1) * length; ++j) {
        for (int c = 0; c < kWidth; ++c) sum[c] += table[rows[j] * kWidth + c];
      }
    }
    Doubles features = vectors[0];
    for (auto a = vectors.begin(); a != vectors.end(); ++a) {
      for (auto b = vectors.begin(); b != a; ++b) {
        features.push_back(std::inner_product(a->begin(), a->end(), b->begin(), 0.0));
      }
    }
    return 1 / (1 + std::exp(-mlp_by_loops("top.", features)[0]));
  }

  example::Weights weights;
  example::Samples samples{kBatch};

 private:
  Floats& add(const std::string& name, const sylvite::Dims& shape, float limit) {
    Floats& values = values_[name] = Floats(shape.count());
    std::uniform_real_distribution<float> uniform(-limit, limit);
    for (float& value : values) value = uniform(generator_);
    weights.emplace(name, sylvite::View(values, shape));
    return values;
  }

  void add_mlp(const std::string& name, const std::vector<std::int64_t>& widths) {
    for (std::size_t i = 0; i + 1 < widths.size(); ++i) {
      const std::string layer = name + std::to_string(i);
      add(layer + ".weight", {widths[i + 1], widths[i]},
          std::sqrt(6.0F / static_cast<float>(widths[i])));
      add(layer + ".bias", {widths[i + 1]}, 0.1F);
    }
  }

  void add_table(int number, std::int64_t rows, std::int64_t length) {
    const std::string name = "tables." + std::to_string(number);
    add(name, {rows, kWidth}, 0.1F);
    if (number < kQuantised) {
      constexpr auto kFormat = sylvite::TableFormat::rowwise_8bit;
      sylvite::View& table = weights.at(name);
      const sylvite::Dims shape = sylvite::pack_table_shape(table, kFormat).shape;
      const sylvite::View packed(packed_.emplace_back(shape.count()), shape);
      sylvite::pack_table(table, kFormat, packed);
      sylvite::unpack_table(packed, kFormat, table);  // For the plain loops.
      table = packed;
    }
    std::vector<std::int32_t>& named = indices_.emplace_back(kBatch * length);
    for (std::int32_t& row : named) row = static_cast<std::int32_t>(generator_() % rows);
    samples.bags.push_back({named.data(), length});
  }

  // Without the last layer's activation.
  [[nodiscard]] Doubles mlp_by_loops(const std::string& name, Doubles x) const {
    for (int i = 0; values_.contains(name + std::to_string(i) + ".bias"); ++i) {
      const Floats& weight = values_.at(name + std::to_string(i) + ".weight");
      const Floats& bias = values_.at(name + std::to_string(i) + ".bias");
      for (double& value : x) value = i > 0 ? std::max(value, 0.0) : value;
      Doubles y(bias.size());
      for (std::size_t j = 0; j < y.size(); ++j) {
        y[j] = std::inner_product(x.begin(), x.end(), &weight[j * x.size()], double{bias[j]});
      }
      x = y;
    }
    return x;
  }

  std::mt19937 generator_{1};
  std::map<std::string, Floats> values_;
  std::deque<std::vector<std::uint8_t>> packed_;
  std::deque<std::vector<std::int32_t>> indices_;
};

void run(const RandomModel& model, const char* name, sylvite::WeightFormat format,
         double tolerance) {
  const example::Recommender recommender(model.weights, format);
  Floats probabilities(kBatch);
  for (const std::int64_t count : {std::int64_t{1}, std::int64_t{128}, kBatch}) {
    example::Samples samples = model.samples;
    samples.count = count;
    Doubles milliseconds(15);
    for (double& each : milliseconds) {
      const auto start = std::chrono::steady_clock::now();
      recommender.score(samples, probabilities.data());
      each = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                 .count();
    }
    for (std::int64_t sample = 0; sample < count; sample += 89) {
      if (!(std::abs(probabilities[sample] - model.score_by_loops(sample)) < tolerance)) {
        throw std::runtime_error("sample " + std::to_string(sample) + " has the wrong score in " +
                                 name);
      }
    }
    std::ranges::sort(milliseconds);
    std::printf("%s: a batch of %td takes %.2f ms\n", name, count,
                milliseconds[milliseconds.size() / 2]);
  }
  std::printf("%s: sample 0 clicks with probability %.4f\n", name, probabilities[0]);
}

}  // namespace

int main() try {
  const RandomModel model;
  run(model, "f32", sylvite::WeightFormat::floats, 1e-5);
  run(model, "int8", sylvite::WeightFormat::int8, 2e-2);
} catch (const std::exception& error) {
  std::fprintf(stderr, "dlrm: %s\n", error.what());
  return 1;
}
