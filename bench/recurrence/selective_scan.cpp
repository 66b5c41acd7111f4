// The workloads of selective_scan and its gradient, with every option that Mamba uses.
#include <cmath>
#include <string>

#include "trial/trial.h"

namespace sylvite::bench {
namespace {

struct Mamba {
  explicit Mamba(Trial& trial)
      : shape(trial.workload().shape("shape")),
        states(std::stoi(trial.workload().text("states"))),
        u(trial.input("u", shape)),
        delta(trial.input("delta", shape)),
        z(trial.input("z", shape)),
        a(trial.input("A", {shape[1], states})),
        b(trial.input("B", {shape[0], states, shape[2]})),
        c(trial.input("C", b.shape())),
        skip(trial.input("D", {shape[1]})),
        bias(trial.input("delta_bias", {shape[1]})),
        options{skip.view(), z.view(), bias.view(), true} {
    for (std::int64_t i = 0; i < a.size(); ++i) a.set(i, a.get(i) - 1.1);
    for (std::int64_t i = 0; i < bias.size(); ++i) bias.set(i, bias.get(i) - 2);
  }

  // Each of these takes an element's place in u.
  [[nodiscard]] std::int64_t channel(std::int64_t i) const { return i / shape[2] % shape[1]; }
  [[nodiscard]] double size(std::int64_t i) const {
    return std::log1p(std::exp(delta.get(i) + bias.get(channel(i))));
  }
  [[nodiscard]] double gate(std::int64_t i) const { return z.get(i) / (1 + std::exp(-z.get(i))); }

  // How much of u at `from` reaches the sum before the gate at `to`, over steps of this total size.
  [[nodiscard]] double reach(std::int64_t from, std::int64_t to, double between) const {
    const std::int64_t first = from / shape[2] / shape[1] * states * shape[2];
    double sum = 0;
    for (std::int64_t n = 0; n < states; ++n) {
      const std::int64_t row = first + n * shape[2];
      sum += b.get(row + from % shape[2]) * c.get(row + to % shape[2]) *
             std::exp(between * a.get(channel(from) * states + n));
    }
    return sum * size(from) + (from == to ? skip.get(channel(from)) : 0);
  }

  [[nodiscard]] std::int64_t bytes() const { return 4 * u.bytes() + 2 * b.bytes(); }

  Shape shape;
  std::int64_t states;
  Array u, delta, z, a, b, c, skip, bias;
  SelectiveScanOptions options;
};

void define_forward(Trial& trial) {
  const Mamba m(trial);
  const Array out = trial.output("out", m.shape);
  trial.call = [=, context = trial.context()](std::int64_t /*turn*/) {
    selective_scan(m.u.view(), m.delta.view(), m.a.view(), m.b.view(), m.c.view(), out.view(), {},
                   m.options, context);
  };
  trial.expect(out, [=](std::int64_t i) {
    double sum = 0, between = 0;
    for (std::int64_t j = i; j >= i - i % m.shape[2]; between += m.size(j--)) {
      sum += m.u.get(j) * m.reach(j, i, between);
    }
    return sum * m.gate(i);
  });
  trial.work = {"elements", m.u.size() * m.states, m.bytes()};
}

// It takes every gradient. Only u's has a reference that is quick for one element.
void define_backward(Trial& trial) {
  const Mamba m(trial);
  const Array grad_out = trial.input("grad_out", m.shape), grad_u = trial.output("grad_u", m.shape);
  const auto room = [&](const std::string& name, const Array& like) {
    return trial.input("grad_" + name, like.shape()).view();
  };
  const SelectiveScanGradients gradients{
      grad_u.view(),  room("delta", m.delta), room("A", m.a), room("B", m.b),
      room("C", m.c), room("D", m.skip),      room("z", m.z), room("delta_bias", m.bias)};
  trial.call = [=, context = trial.context()](std::int64_t /*turn*/) {
    selective_scan_backward(grad_out.view(), {}, m.u.view(), m.delta.view(), m.a.view(), m.b.view(),
                            m.c.view(), gradients, m.options, context);
  };
  trial.expect(grad_u, [=](std::int64_t i) {
    double sum = 0, between = 0;
    for (std::int64_t j = i; j < i - i % m.shape[2] + m.shape[2]; ++j) {
      between += j > i ? m.size(j) : 0;
      sum += grad_out.get(j) * m.gate(j) * m.reach(i, j, between);
    }
    return sum;
  });
  trial.work = {"elements", m.u.size() * m.states, 2 * m.bytes() - m.u.bytes()};
}

const Definition kForward("selective_scan", define_forward);
const Definition kBackward("selective_scan_backward", define_backward);

}  // namespace
}  // namespace sylvite::bench
