#include "recurrence/selective_reference.h"

#include <algorithm>
#include <cmath>

namespace sylvite_test {
namespace {

using enum SelectiveArguments::Input;

Inexact sigmoid(const Inexact& x) {
  const Wide value = 1 / (1 + std::exp(-x.value));
  return function_of(x, value, value / (1 + std::exp(x.value)));
}

Inexact softplus(const Inexact& x) {
  const Wide value = std::max<Wide>(x.value, 0) + std::log1p(std::exp(-std::abs(x.value)));
  return function_of(x, value, sigmoid(x).value);
}

// The library takes 2 to the power of d * (A * log2(e)), which is two roundings.
Inexact decay(const Inexact& d, const Inexact& a) {
  Inexact x = d * a;
  x.error += x.size;
  return function_of(x, std::exp(x.value), std::exp(x.value));
}

class Reference {
 public:
  explicit Reference(const SelectiveArguments& given)
      : given_(given),
        channels_(given[kU].shape()[1]),
        length_(given[kU].shape()[2]),
        states_(given[kA].shape()[1]) {
    for (int i = 0; i < kInputs; ++i) {
      if (given.inputs[i]) in_[i] = inexact(given[i].values());
      results.gradients[i].resize(in_[i].size());
    }
    if (given.grad_out) grad_out_ = inexact(given.grad_out->values());
    if (given.grad_last_state) grad_last_ = inexact(given.grad_last_state->values());
    for (row_ = 0; row_ < given[kU].shape()[0] * channels_; ++row_) {
      go_onwards();
      if (given.grad_out) go_back();
    }
  }

  SelectiveResults results;

 private:
  struct Step {
    Inexact biased, size, ungated;
    std::vector<Inexact> before, decays;
  };

  void go_onwards() {
    std::vector<Inexact> h(states_);
    for (std::int64_t n = 0; n < states_ && has(kInitial); ++n) h[n] = in(kInitial, 0, n);
    steps_.clear();
    for (std::int64_t t = 0; t < length_; ++t) {
      Step& step = steps_.emplace_back(Step{.biased = in(kDelta, t), .before = h});
      if (has(kBias)) step.biased += in(kBias);
      step.size = given_.softplus ? softplus(step.biased) : step.biased;
      for (std::int64_t n = 0; n < states_; ++n) {
        step.decays.push_back(decay(step.size, in(kA, t, n)));
        h[n] = step.decays[n] * h[n] + step.size * in(kU, t) * in(kB, t, n);
        step.ungated += in(kC, t, n) * h[n];
      }
      if (has(kSkip)) step.ungated += in(kSkip)*in(kU, t);
      results.out.push_back(gated(step.ungated, t));
    }
    results.last_state.insert(results.last_state.end(), h.begin(), h.end());
    steps_.push_back({.before = h});
  }

  void go_back() {
    std::vector<Inexact> of_h(states_);
    if (given_.grad_last_state)
      std::ranges::copy_n(&grad_last_[row_ * states_], states_, of_h.begin());
    for (std::int64_t t = length_ - 1; t >= 0; --t) {
      const Step& step = steps_[t];
      const Inexact incoming = grad_out_[place(kU, t, 0)], of_y = gated(incoming, t), u = in(kU, t);
      Inexact of_size;
      for (std::int64_t n = 0; n < states_; ++n) {
        of_h[n] += of_y * in(kC, t, n);
        const Inexact of_exponent = of_h[n] * step.decays[n] * step.before[n];
        of(kC, t, n) += of_y * steps_[t + 1].before[n];
        of(kB, t, n) += of_h[n] * step.size * u;
        of(kU, t) += of_h[n] * step.size * in(kB, t, n);
        of(kA, t, n) += of_exponent * step.size;
        of_size += of_exponent * in(kA, t, n) + of_h[n] * u * in(kB, t, n);
        of_h[n] = of_h[n] * step.decays[n];
      }
      of(kDelta, t) = given_.softplus ? of_size * sigmoid(step.biased) : of_size;
      if (has(kBias)) of(kBias) += of(kDelta, t);
      if (has(kSkip)) of(kSkip) += of_y * u;
      if (has(kSkip)) of(kU, t) += of_y * in(kSkip);
      if (!has(kZ)) continue;
      const Inexact z = in(kZ, t), one = Inexact::exactly(1), minus_z = z * Inexact::exactly(-1);
      of(kZ, t) = incoming * step.ungated * sigmoid(z) * (one + z * sigmoid(minus_z));
    }
    for (std::int64_t n = 0; n < states_ && has(kInitial); ++n) of(kInitial, 0, n) = of_h[n];
  }

  [[nodiscard]] Inexact gated(const Inexact& x, std::int64_t t) const {
    return has(kZ) ? x * in(kZ, t) * sigmoid(in(kZ, t)) : x;
  }

  // Of the current sample and channel.
  [[nodiscard]] std::int64_t place(int input, std::int64_t t, std::int64_t n) const {
    const std::int64_t channel = row_ % channels_;
    if (input == kA) return channel * states_ + n;
    if (input == kSkip || input == kBias) return channel;
    if (input == kInitial) return row_ * states_ + n;
    if (input != kB && input != kC) return row_ * length_ + t;
    const Shape& shape = given_[input].shape();
    const std::int64_t groups = shape.size() == 4 ? shape[1] : 1;
    return (row_ / (channels_ / groups) * states_ + n) * length_ + t;
  }
  [[nodiscard]] bool has(int input) const { return given_.inputs[input].has_value(); }
  [[nodiscard]] const Inexact& in(int input, std::int64_t t = 0, std::int64_t n = 0) const {
    return in_[input][place(input, t, n)];
  }
  Inexact& of(int input, std::int64_t t = 0, std::int64_t n = 0) {
    return results.gradients[input][place(input, t, n)];
  }

  const SelectiveArguments& given_;
  std::int64_t channels_, length_, states_, row_ = 0;
  std::array<std::vector<Inexact>, kInputs> in_;
  std::vector<Inexact> grad_out_, grad_last_;
  std::vector<Step> steps_;
};

}  // namespace

SelectiveResults selective_reference(const SelectiveArguments& arguments) {
  return Reference(arguments).results;
}

}  // namespace sylvite_test
