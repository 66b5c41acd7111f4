// The workloads of linear_recurrence and its gradient.
#include <cmath>
#include <span>
#include <string>

#include "trial/trial.h"

namespace sylvite::bench {
namespace {

struct Sequences {
  explicit Sequences(Trial& trial)
      : shape(trial.workload().shape("shape")),
        dim(std::stoi(trial.workload().text("dim"))),
        stride(product(std::span(shape).subspan(dim + 1))),
        a(trial.input("a", trial.workload().has("shared") ? Shape{shape.back()} : shape)) {
    // As a trained gate is, so that a state is remembered for some tens of steps.
    for (std::int64_t i = 0, count = a.size(); i < count; ++i) a.set(i, 0.9 + a.get(i) / 10);
  }

  [[nodiscard]] std::int64_t step_of(std::int64_t i) const { return i / stride % shape[dim]; }

  // The terms from element i on, in one direction, each times the a's that lie between.
  [[nodiscard]] double decayed_sum(const Array& terms, std::int64_t i, bool onwards) const {
    double sum = 0, left = 1;
    for (std::int64_t step = step_of(i); step >= 0 && step < shape[dim] && left > 1e-18;) {
      sum += left * terms.get(i);
      const std::int64_t next = i + (onwards ? stride : -stride);
      left *= a.get((onwards ? next : i) % a.size());
      step += onwards ? 1 : -1;
      i = next;
    }
    return sum;
  }

  Shape shape;
  int dim;
  std::int64_t stride;
  Array a;
};

void define_forward(Trial& trial) {
  const Sequences s(trial);
  const Array b = trial.input("b", s.shape), out = trial.output("out", s.shape);
  trial.call = [=, context = trial.context()](std::int64_t /*turn*/) {
    linear_recurrence(s.a.view(), b.view(), s.dim, out.view(), {}, context);
  };
  trial.expect(out, [=](std::int64_t i) { return s.decayed_sum(b, i, false); });
  trial.work = {"elements", b.size(), s.a.bytes() + 2 * b.bytes()};
}

// The gradients are linear in h, so any will do.
void define_backward(Trial& trial) {
  const Sequences s(trial);
  const Array grad_out = trial.input("grad_out", s.shape), h = trial.input("h", s.shape);
  const Array grad_a = trial.output("grad_a", s.shape), grad_b = trial.output("grad_b", s.shape);
  trial.call = [=, context = trial.context()](std::int64_t /*turn*/) {
    linear_recurrence_backward(grad_out.view(), s.a.view(), h.view(), s.dim,
                               {.a = grad_a.view(), .b = grad_b.view()}, {}, context);
  };
  trial.expect(grad_a, [=](std::int64_t i) {
    return s.step_of(i) == 0 ? 0 : s.decayed_sum(grad_out, i, true) * h.get(i - s.stride);
  });
  trial.expect(grad_b, [=](std::int64_t i) { return s.decayed_sum(grad_out, i, true); });
  trial.work = {"elements", h.size(), 5 * h.bytes()};
}

const Definition kForward("linear_recurrence", define_forward);
const Definition kBackward("linear_recurrence_backward", define_backward);

}  // namespace
}  // namespace sylvite::bench
