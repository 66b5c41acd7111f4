// What all generators share: the parameters that a line of kernels.cmake sets, and the buffer
// constraints that the runtime keeps to.
#pragma once

#include <Halide.h>

#include <array>
#include <sstream>
#include <string>
#include <vector>

#include "generators/common/elements.h"
#include "generators/common/tile.h"

namespace sylvite::generators {

template <class Derived>
class KernelGenerator : public Halide::Generator<Derived> {
 public:
  Halide::GeneratorParam<std::string> form{"form", ""};
  Halide::GeneratorParam<Halide::Type> type{"type", Halide::Float(32)};
  Halide::GeneratorParam<Halide::Type> second_type{"second_type", Halide::Float(32)};
  Halide::GeneratorParam<int> tile_rows{"tile_rows", 1};
  Halide::GeneratorParam<int> tile_vectors{"tile_vectors", 1};
  // Not read from the target, so that AVX-512's tiles can also be compiled for, and run on, AVX2.
  Halide::GeneratorParam<int> vector_bytes{"vector_bytes", 32};
  // For an autoscheduler, as in 2x3. Each generator says what they are the sizes of.
  Halide::GeneratorParam<std::string> estimated{"estimated", ""};

 protected:
  [[nodiscard]] bool for_cuda() const {
    return this->get_target().has_feature(Halide::Target::CUDA);
  }
  template <std::size_t Count>
  [[nodiscard]] std::array<int, Count> estimates() const {
    std::array<int, Count> numbers{};
    std::istringstream text(estimated.value());
    for (int& number : numbers) (text >> number).ignore();
    return numbers;
  }
  [[nodiscard]] Halide::Type accumulator() const { return accumulator_for(type); }
  [[nodiscard]] Tile tile() const {
    return {
        .rows = tile_rows, .vectors = tile_vectors, .lanes = vector_bytes / accumulator().bytes()};
  }
};

// For a generator that has only one variant, or whose variants differ only in their tiles.
template <class Derived>
class PlainGenerator : public KernelGenerator<Derived> {
 public:
  Halide::GeneratorParam<std::string> variant{"variant", ""};
};

template <class... Buffers>
void start_at_zero(Buffers&&... buffers) {
  const auto constrain = [](auto& buffer) {
    for (int d = 0; d < buffer.dimensions(); ++d) buffer.dim(d).set_min(0);
  };
  (constrain(buffers), ...);
}

// For coordinates that come from data. This one stays inside the buffer whatever they are...
inline Halide::Expr clamped_read(const Halide::ImageParam& buffer, std::vector<Halide::Expr> at) {
  for (int d = 0; d < buffer.dimensions(); ++d) at[d] = clamp(at[d], 0, buffer.dim(d).max());
  return buffer(at);
}

// ...and this one takes it on trust.
inline Halide::Expr promised_read(const Halide::ImageParam& buffer, std::vector<Halide::Expr> at) {
  for (int d = 0; d < buffer.dimensions(); ++d) {
    at[d] = unsafe_promise_clamped(at[d], 0, buffer.dim(d).max());
  }
  return buffer(at);
}

// Halide otherwise requires the innermost stride to be 1.
template <class... Buffers>
void allow_any_strides(Buffers&&... buffers) {
  (buffers.dim(0).set_stride(Halide::Expr()), ...);
}

}  // namespace sylvite::generators
