// The example models and single layers, as programs.py calls them through ctypes. prepare() returns
// a call that is ready to be timed, or null with a message for last_failure().
#include <functional>
#include <memory>
#include <span>

#include "dlrm/recommender.h"
#include "minilm/encoder.h"

namespace {

using Prepared = std::function<void(std::int64_t turn)>;
using example::Weights;

std::string failure;

template <class Make>
Prepared* prepared(Make make) try {
  auto call = std::make_unique<Prepared>(make());
  (*call)(0);
  return call.release();
} catch (const std::exception& error) {
  failure = error.what();
  return nullptr;
}

template <class T>
std::span<T> elements_of(const sylvite::View& view) {
  return {static_cast<T*>(view.tensor().data), view.shape().count()};
}

std::optional<sylvite::View> optional(const Weights& arrays, const std::string& name) {
  return arrays.contains(name) ? std::optional(arrays(name)) : std::nullopt;
}

Prepared minilm(const Weights& arrays, sylvite::WeightFormat format) {
  const example::Sentences batch{elements_of<std::int32_t>(arrays("tokens")),
                                 elements_of<std::int32_t>(arrays("offsets"))};
  return [=, encoder = std::make_shared<example::Encoder>(arrays, format),
          out = elements_of<float>(arrays("out"))](std::int64_t /*turn*/) {
    encoder->encode(batch, out.data());
  };
}

// Each table's indices are (turn, sample, entry), so that its rows stay out of the cache.
Prepared dlrm(const Weights& arrays, sylvite::WeightFormat format) {
  std::vector<example::Samples> turns(arrays("indices.0").shape()[0]);
  for (std::int64_t turn = 0; turn < std::ssize(turns); ++turn) {
    example::Samples& samples = turns[turn];
    samples = {arrays("dense").shape()[0], elements_of<float>(arrays("dense")).data()};
    while (const auto indices =
               optional(arrays, "indices." + std::to_string(samples.bags.size()))) {
      const std::int64_t length = indices->shape()[2];
      samples.bags.push_back(
          {&elements_of<std::int32_t>(*indices)[turn * samples.count * length], length});
    }
  }
  return [=, recommender = std::make_shared<example::Recommender>(arrays, format),
          out = elements_of<float>(arrays("out"))](std::int64_t turn) {
    recommender->score(turns[turn % std::ssize(turns)], out.data());
  };
}

Prepared linear(const Weights& arrays, sylvite::WeightFormat format) {
  return [layer = std::make_shared<example::Linear>(arrays("weight"), arrays("bias"), format),
          input = arrays("input"),
          out = arrays("out")](std::int64_t /*turn*/) { (*layer)(input, out); };
}

Prepared layer_norm(const Weights& arrays, sylvite::WeightFormat /*format*/) {
  const sylvite::LayerNormOptions options{.weight = arrays("weight"), .bias = arrays("bias")};
  return [=, input = arrays("input"), out = arrays("out")](std::int64_t /*turn*/) {
    sylvite::layer_norm(input, out, options);
  };
}

Prepared softmax(const Weights& arrays, sylvite::WeightFormat /*format*/) {
  return [input = arrays("input"), out = arrays("out")](std::int64_t /*turn*/) {
    sylvite::softmax(input, out);
  };
}

}  // namespace

extern "C" {

const char* last_failure() { return failure.c_str(); }

Weights* new_arrays() { return new Weights; }

void add_array(Weights* arrays, const char* name, void* data, std::uint8_t code, std::uint8_t bits,
               const std::int64_t* shape, std::size_t rank) {
  arrays->emplace(name, sylvite::View(data, sylvite_dtype{code, bits, 1}, std::span(shape, rank)));
}

// Takes over `arrays`, and has made the call once.
Prepared* prepare(const char* program, Weights* arrays, std::int32_t format) {
  const std::unique_ptr<Weights> owned(arrays);
  const std::map<std::string, decltype(&minilm)> programs = {{"minilm", minilm},
                                                             {"dlrm", dlrm},
                                                             {"linear", linear},
                                                             {"layer_norm", layer_norm},
                                                             {"softmax", softmax}};
  return prepared(
      [&] { return programs.at(program)(*owned, static_cast<sylvite::WeightFormat>(format)); });
}

void take_turn(const Prepared* call, std::int64_t turn) { (*call)(turn); }

void finish(const Prepared* call) { delete call; }

}  // extern "C"
