#include "minilm/encoder.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace example {

using sylvite::View;

namespace {

std::span<const float> floats_of(const View& view) {
  if (view.dtype().code != SYLVITE_FLOAT || view.dtype().bits != 32) {
    throw std::runtime_error("the model's weights are not f32");
  }
  return {static_cast<const float*>(view.tensor().data), view.shape().count()};
}

std::vector<float> typed_positions(const Weights& weights) {
  const View& positions = weights("embeddings.position_embeddings.weight");
  const auto types = floats_of(weights("embeddings.token_type_embeddings.weight"));
  const auto each = floats_of(positions);
  const auto width = static_cast<std::size_t>(positions.shape()[1]);
  if (types.size() < width) throw std::runtime_error("the model has no token type");
  std::vector<float> sums(each.size());
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = each[i] + types[i % width];
  return sums;
}

// The query's, the key's and the value's tensor, one after another. One product then does all
// three.
std::vector<float> joined(const Weights& weights, const std::string& layer,
                          const std::string& kind) {
  std::vector<float> all;
  const std::string stem = layer + "attention.self.";
  for (const std::string& part : {stem + "query.", stem + "key.", stem + "value."}) {
    const auto values = floats_of(weights(part + kind));
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

Linear joined_linear(const std::vector<float>& weight, const std::vector<float>& bias,
                     sylvite::WeightFormat format) {
  return {{weight, {bias.size(), bias.size() / 3}}, bias, format};
}

}  // namespace

Encoder::Norm::Norm(const Weights& weights, const std::string& name)
    : weight(weights(name + "LayerNorm.weight")), bias(weights(name + "LayerNorm.bias")) {}

void Encoder::Norm::operator()(const View& x, const View& residual) const {
  sylvite::layer_norm(x, x, {.weight = weight, .bias = bias, .eps = 1e-12, .residual = residual});
}

Encoder::Layer::Layer(const Weights& weights, const std::string& name, sylvite::WeightFormat format,
                      sylvite::WeightFormat of_attention)
    : attention_bias(joined(weights, name, "bias")),
      queries_keys_values(
          joined_linear(joined(weights, name, "weight"), attention_bias, of_attention)),
      attention_out(weights, name + "attention.output.dense", format),
      widen(weights, name + "intermediate.dense", format),
      narrow(weights, name + "output.dense", format),
      after_attention(weights, name + "attention.output."),
      after_narrowing(weights, name + "output.") {}

Encoder::Encoder(const Weights& weights, sylvite::WeightFormat format)
    : words_(weights("embeddings.word_embeddings.weight")),
      width_(words_.shape()[1]),
      positions_(typed_positions(weights)),
      after_embedding_(weights, "embeddings."),
      unit_length_(width_, 1 / std::sqrt(static_cast<float>(width_))) {
  using sylvite::WeightFormat;
  for (int i = 0; i < kLayers; ++i) {
    // The last two layers' inputs have a few large values, beside which int8 leaves too little of
    // the others for the attention.
    const bool keeps_more = format == WeightFormat::int8 && i >= kLayers - 2;
    layers_.emplace_back(weights, "encoder.layer." + std::to_string(i) + ".", format,
                         keeps_more ? WeightFormat::bf16 : format);
  }
}

// Each thread takes some of a large batch through the whole model, so that the activations stay in
// its core's cache. A small batch is one task, whose operators share the threads themselves.
void Encoder::encode(const Sentences& batch, float* embeddings) const {
  constexpr std::int64_t kTokensInTask = 256, kFewestTasks = 4;
  const std::int64_t tokens = std::ssize(batch.tokens), tasks = tokens / kTokensInTask;
  if (tasks < kFewestTasks) return encode_together(batch, embeddings);
  sylvite::parallel_for(tasks, [&](std::int64_t task) {
    const auto starts = batch.offsets.first(batch.offsets.size() - 1);
    const auto first = std::ranges::lower_bound(starts, tokens * task / tasks);
    const auto end = task + 1 == tasks
                         ? starts.end()
                         : std::ranges::lower_bound(starts, tokens * (task + 1) / tasks);
    const auto own = batch.offsets.subspan(first - starts.begin(), end - first + 1);
    std::vector<std::int32_t> offsets(own.begin(), own.end());
    for (std::int32_t& offset : offsets) offset -= own.front();
    encode_together({batch.tokens.subspan(own.front(), offsets.back()), offsets},
                    embeddings + (first - starts.begin()) * width_);
  });
}

void Encoder::encode_together(const Sentences& batch, float* embeddings) const {
  thread_local Buffer states, updates, wide, attended;
  const std::int64_t tokens = std::ssize(batch.tokens);
  const View x = states.shaped({tokens, width_}), update = updates.shaped({tokens, width_});
  embed(batch, x, update);
  for (const Layer& layer : layers_) {
    layer.queries_keys_values(x, wide.shaped({tokens, 3 * width_}));
    attend(batch, wide.floats(tokens * 3 * width_), attended.floats(tokens * width_));
    layer.attention_out(attended.shaped({tokens, width_}), update);
    layer.after_attention(x, update);

    const View hidden = wide.shaped({tokens, layer.widen.width()});
    layer.widen(x, hidden, sylvite::Activation::gelu);
    layer.narrow(hidden, update);
    layer.after_narrowing(x, update);
  }

  // Each sentence is a bag of its own tokens' states.
  std::vector<std::int32_t> each_token(tokens);
  std::iota(each_token.begin(), each_token.end(), 0);
  const View out(embeddings, {batch.offsets.size() - 1, width_});
  sylvite::embedding_bag(x, each_token, batch.offsets, out,
                         {.mode = sylvite::BagMode::mean, .include_last_offset = true});
  sylvite::layer_norm(out, out, {.weight = unit_length_, .eps = 1e-24, .rms = true});
}

void Encoder::embed(const Sentences& batch, const View& x, const View& spare) const {
  std::vector<std::int32_t> positions(batch.tokens.size());
  for (std::size_t i = 0; i + 1 < batch.offsets.size(); ++i) {
    std::iota(positions.begin() + batch.offsets[i], positions.begin() + batch.offsets[i + 1], 0);
  }
  const sylvite::Dims bags_of_one = {batch.tokens.size(), 1};
  sylvite::embedding_bag(words_, {batch.tokens, bags_of_one}, std::nullopt, x);
  sylvite::embedding_bag({positions_, {std::ssize(positions_) / width_, width_}},
                         {positions, bags_of_one}, std::nullopt, spare);
  after_embedding_(x, spare);
}

// A task takes a few heads of one sentence, so that their scores stay in its core's cache.
void Encoder::attend(const Sentences& batch, const float* queries_keys_values, float* out) const {
  constexpr std::int64_t kHeadsInTask = 3, kTasks = kHeads / kHeadsInTask;
  const std::int64_t size = width_ / kHeads;
  sylvite::parallel_for((std::ssize(batch.offsets) - 1) * kTasks, [&](std::int64_t task) {
    const std::int64_t first = batch.offsets[task / kTasks];
    const std::int64_t length = batch.offsets[task / kTasks + 1] - first;
    const std::int64_t column = task % kTasks * kHeadsInTask * size;
    const auto heads_in = [&](auto* rows, std::int64_t row_width) {
      return View(rows + first * row_width + column, {kHeadsInTask, length, size},
                  {size, row_width, 1});
    };
    const auto part = [&](int which) {
      return heads_in(queries_keys_values + which * width_, 3 * width_);
    };

    thread_local Buffer room;
    const View scores = room.shaped({kHeadsInTask, length, length});
    sylvite::matmul(part(0), part(1), scores, {.transpose_b = true});
    sylvite::softmax(scores, scores, {.scale = 1 / std::sqrt(static_cast<double>(size))});
    sylvite::matmul(scores, part(2), heads_in(out, width_));
  });
}

}  // namespace example
