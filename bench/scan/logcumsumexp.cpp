// The workloads of logcumsumexp and its gradient.
#include <cmath>
#include <complex>
#include <span>
#include <string>

#include "trial/trial.h"

namespace sylvite::bench {
namespace {

struct Scan {
  explicit Scan(const Workload& workload)
      : shape(workload.shape("shape")),
        dim(std::stoi(workload.text("dim"))),
        options{.reverse = workload.has("reverse")},
        length(shape.at(dim)),
        stride(product(std::span(shape).subspan(dim + 1))) {}

  [[nodiscard]] std::int64_t position(std::int64_t i) const { return i / stride % length; }

  // How many elements the scan meets before element i, and which one it meets at each step.
  [[nodiscard]] std::int64_t steps_to(std::int64_t i) const {
    return options.reverse ? length - 1 - position(i) : position(i);
  }
  [[nodiscard]] std::int64_t in_line_with(std::int64_t i, std::int64_t step) const {
    return i + (step - steps_to(i)) * (options.reverse ? -stride : stride);
  }

  // Element i of the result, for real or complex x.
  [[nodiscard]] auto result(const auto& x, std::int64_t i) const {
    const double shift = std::real(x(i));
    decltype(x(i)) sum = 0;
    const std::int64_t first = in_line_with(i, 0);
    const std::int64_t hop = in_line_with(i, 1) - first;
    for (std::int64_t step = steps_to(i); step >= 0; --step) {
      sum += std::exp(x(first + step * hop) - shift);
    }
    return shift + std::log(sum);
  }

  Shape shape;
  int dim;
  LogcumsumexpOptions options;
  std::int64_t length, stride;
};

Array random_input(Trial& trial, const Scan& scan) {
  Array x = trial.input("x", scan.shape);
  if (trial.workload().has("ramp")) {
    const double slope = std::stod(trial.workload().text("ramp"));
    for (std::int64_t i = 0, count = x.size(); i < count; ++i) {
      x.set(i, x.get(i) + slope * static_cast<double>(scan.position(i)));
    }
  }
  return x;
}

void define_forward(Trial& trial) {
  const Scan scan(trial.workload());
  const Array x = random_input(trial, scan);
  const Array out = trial.output("out", scan.shape);

  trial.call = [=, context = trial.context()](std::int64_t /*turn*/) {
    logcumsumexp(x.view(), scan.dim, out.view(), scan.options, context);
  };
  const Reference real = [=](std::int64_t i) {
    return scan.result([&](std::int64_t j) { return x.get(j); }, i);
  };
  const Reference complex = [=](std::int64_t part) {
    const auto number = [&](std::int64_t j) {
      return std::complex(x.get(2 * j), x.get(2 * j + 1));
    };
    const std::complex<double> y = scan.result(number, part / 2);
    return part % 2 == 0 ? y.real() : y.imag();
  };
  trial.expect(out, x.type_name() == "c64" ? complex : real);
  trial.work = {"elements", product(scan.shape), x.bytes() + out.bytes()};
}

void define_backward(Trial& trial) {
  const Scan scan(trial.workload());
  const Array x = random_input(trial, scan);
  const Array grad_out = trial.input("grad_out", scan.shape);
  const Array gradient = trial.output("gradient", scan.shape);

  trial.call = [=, context = trial.context()](std::int64_t /*turn*/) {
    logcumsumexp_backward(grad_out.view(), x.view(), scan.dim, gradient.view(), scan.options,
                          context);
  };
  trial.expect(gradient, [=](std::int64_t i) {
    double prefix = 0;  // In units of exp(x[i]).
    double sum = 0;
    for (std::int64_t step = 0; step < scan.length; ++step) {
      const std::int64_t j = scan.in_line_with(i, step);
      prefix += std::exp(x.get(j) - x.get(i));
      if (step >= scan.steps_to(i)) sum += grad_out.get(j) / prefix;
    }
    return sum;
  });
  trial.work = {"elements", x.size(), 3 * x.bytes()};
}

const Definition kForward("logcumsumexp", define_forward);
const Definition kBackward("logcumsumexp_backward", define_backward);

}  // namespace
}  // namespace sylvite::bench
