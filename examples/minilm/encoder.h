// sentence-transformers/all-MiniLM-L6-v2: a BERT encoder, the mean over each sentence's tokens, and
// a scaling to unit length. A batch's sentences lie end to end, so no work is spent on padding.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "layers.h"

namespace example {

struct Sentences {
  std::span<const std::int32_t> tokens;
  std::span<const std::int32_t> offsets;  // Where each starts, and then where the last ends.
};

// Any number of threads may call one encoder at once.
class Encoder {
 public:
  Encoder(const Weights& weights, sylvite::WeightFormat format);

  [[nodiscard]] std::int64_t width() const { return width_; }

  // Writes width() floats for each sentence.
  void encode(const Sentences& batch, float* embeddings) const;

 private:
  static constexpr std::int64_t kLayers = 6, kHeads = 12;

  struct Norm {
    Norm(const Weights& weights, const std::string& name);
    // x = layer_norm(x + residual)
    void operator()(const sylvite::View& x, const sylvite::View& residual) const;

    sylvite::View weight, bias;
  };

  struct Layer {
    Layer(const Weights& weights, const std::string& name, sylvite::WeightFormat format,
          sylvite::WeightFormat of_attention);

    std::vector<float> attention_bias;
    Linear queries_keys_values, attention_out, widen, narrow;
    Norm after_attention, after_narrowing;
  };

  void encode_together(const Sentences& batch, float* embeddings) const;
  void embed(const Sentences& batch, const sylvite::View& x, const sylvite::View& spare) const;
  void attend(const Sentences& batch, const float* queries_keys_values, float* out) const;

  sylvite::View words_;
  std::int64_t width_;
  std::vector<float> positions_;  // With the embedding of the first token type, which all have.
  Norm after_embedding_;
  std::vector<Layer> layers_;
  std::vector<float> unit_length_;
};

}  // namespace example
