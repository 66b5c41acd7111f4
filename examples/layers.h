// What the example models share: weights by name, and a linear layer with a packed weight.
#pragma once

#include <sylvite/sylvite.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

// The views borrow their memory, which must outlive a model that is made from them.
class Weights : public std::map<std::string, sylvite::View> {
 public:
  const sylvite::View& operator()(const std::string& name) const {
    if (!contains(name)) throw std::runtime_error("the model has no tensor " + name);
    return at(name);
  }
};

class Linear {
 public:
  Linear(const sylvite::View& weight, const sylvite::View& bias, sylvite::WeightFormat format)
      : width_(weight.shape()[0]), weight_(weight, format), bias_(bias) {}
  Linear(const Weights& weights, const std::string& name, sylvite::WeightFormat format)
      : Linear(weights(name + ".weight"), weights(name + ".bias"), format) {}

  [[nodiscard]] std::int64_t width() const { return width_; }

  void operator()(const sylvite::View& input, const sylvite::View& out,
                  sylvite::Activation activation = sylvite::Activation::none) const {
    sylvite::linear(input, weight_, out, {.bias = bias_, .activation = activation});
  }

 private:
  std::int64_t width_;
  sylvite::PackedLinear weight_;
  sylvite::View bias_;
};

// Room for activations, which only grows. Rows are fastest if they start where a cache line does.
class Buffer {
 public:
  float* floats(std::int64_t count) {
    const auto needed = static_cast<std::size_t>(count) / kFloatsInLine + 1;
    if (lines_.size() < needed) lines_.resize(needed);
    return reinterpret_cast<float*>(lines_.data());
  }
  sylvite::View shaped(const sylvite::Dims& shape) {
    return {floats(static_cast<std::int64_t>(shape.count())), shape};
  }

 private:
  static constexpr std::size_t kFloatsInLine = 16;
  struct alignas(64) Line {
    float values[kFloatsInLine];
  };
  std::vector<Line> lines_;
};

}  // namespace example
