// The arithmetic of one step of selective_scan, and the inputs of its kernels. The CPU's
// arrangement of the steps is in selective_tile.h, and CUDA's in selective_chunks.h.
//
//   d = delta + delta_bias, perhaps through softplus       the step's size
//   h[n] = exp(d * A[n]) * h[n] + d * u * B[n]             the decay, and what is added
//   out = (sum(C[n] * h[n]) + D * u) * silu(z)             the readout, and then the gate
#pragma once

#include <Halide.h>

#include <vector>

#include "generators/common/fields.h"
#include "generators/common/kernel_generator.h"

namespace sylvite::generators {

// Each buffer has four dimensions, of which the last two are the group and the sample.
struct SelectiveInputs {
  Halide::ImageParam u, delta, z;  // (channel, step)
  Halide::ImageParam a;            // (channel, n), and one sample
  Halide::ImageParam b, c;         // (step, n)
  Halide::ImageParam skip, bias;   // D and delta_bias: (channel, 0), and one sample
  Halide::Expr has_z, has_skip, has_bias, softplus;

  [[nodiscard]] Halide::Type type() const { return u.type(); }
  [[nodiscard]] Halide::Expr channels() const { return u.dim(0).extent(); }
  [[nodiscard]] Halide::Expr steps() const { return u.dim(1).extent(); }
  [[nodiscard]] Halide::Expr states() const { return a.dim(1).extent(); }
};

// A as `decay` takes it.
Halide::Expr rate_of(const Halide::Expr& a);
// exp(size * A)
Halide::Expr decay(const Halide::Expr& size, const Halide::Expr& rate);

// What a step's gradients need from its states, each of which is summed over n. With l the gradient
// of h[n] after the step, they are C * h, l * B, and l * A times what was left of the earlier h.
struct StateSums {
  Halide::Expr readout, of_added, of_size;
};

// All that one channel does at one step, apart from its states.
class SelectiveStep {
 public:
  SelectiveStep(const SelectiveInputs& inputs, const Halide::Expr& channel,
                const Halide::Expr& step, const Halide::Expr& group, const Halide::Expr& sample);

  // d and d * u. Given the output's gradient, a third field is the readout's.
  [[nodiscard]] Fields prepared(const Halide::Expr& grad_out = {}) const;
  [[nodiscard]] Halide::Expr output(const Halide::Expr& readout) const;
  // Those of u, delta and z, and then this step's share of D's.
  [[nodiscard]] Fields gradients(const Halide::Expr& grad_out, const Fields& prepared,
                                 const StateSums& sums) const;

 private:
  [[nodiscard]] Halide::Expr gated(const Halide::Expr& value) const;
  [[nodiscard]] Halide::Expr with_skip(const Halide::Expr& value,
                                       const Halide::Expr& skipped) const;

  const SelectiveInputs& inputs_;
  Halide::Expr u_, biased_, z_, skip_;
};

template <class Derived>
class SelectiveGenerator : public PlainGenerator<Derived> {
 public:
  using Array = Halide::GeneratorInput<Halide::Buffer<void, 4>>;
  using Flag = Halide::GeneratorInput<bool>;

  Array u{"u"}, delta{"delta"}, z{"z"}, a{"a"}, b{"b"}, c{"c"}, skip{"skip"}, bias{"bias"};
  Flag has_z{"has_z"}, has_skip{"has_skip"}, has_bias{"has_bias"}, softplus{"softplus"};

 protected:
  void set_input_types() {
    for (Array* const each : arrays()) each->set_type(this->type);
  }

  SelectiveInputs inputs() {
    for (Array* const each : arrays()) lay_out(*each);
    return {u, delta, z, a, b, c, skip, bias, has_z, has_skip, has_bias, softplus};
  }

  // On the CPU the runtime copies every tensor into a tile, and on CUDA it need not.
  void lay_out(Halide::OutputImageParam buffer) const {
    start_at_zero(buffer);
    if (this->for_cuda()) allow_any_strides(buffer);
  }

 private:
  std::vector<Array*> arrays() { return {&u, &delta, &z, &a, &b, &c, &skip, &bias}; }
};

}  // namespace sylvite::generators
