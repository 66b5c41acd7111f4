#include <cmath>
#include <complex>
#include <memory>
#include <span>
#include <string>

#include "array.h"
#include "trial.h"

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

std::shared_ptr<Array> random_input(const Workload& workload, const Scan& scan) {
  auto input = std::make_shared<Array>(workload.type_name(), scan.shape);
  if (workload.has("ramp")) {
    const double slope = std::stod(workload.text("ramp"));
    for (std::int64_t i = 0; i < input->size(); ++i) {
      input->set(i, input->get(i) + slope * static_cast<double>(scan.position(i)));
    }
  }
  return input;
}

// Holds each number as its two parts.
Trial c64_trial(const Scan& scan, const Device& device) {
  using Complex = std::complex<float>;
  const std::int64_t count = product(scan.shape);
  const auto input = std::make_shared<Array>("f32", Shape{count, 2});
  const auto out = std::make_shared<Array>("f32", Shape{count, 2});

  const auto call = [input, out, scan, &device,
                     input_view = input->send_as<Complex>(device, scan.shape),
                     out_view = out->send_as<Complex>(device, scan.shape)] {
    logcumsumexp(input_view, scan.dim, out_view, scan.options, device.context());
  };
  call();
  out->fetch_from(device);
  const auto x = [&](std::int64_t i) {
    return std::complex(input->get(2 * i), input->get(2 * i + 1));
  };
  out->check([&](std::int64_t part) {
    const std::complex<double> y = scan.result(x, part / 2);
    return part % 2 == 0 ? y.real() : y.imag();
  });
  return {call, "elements", count, input->bytes() + out->bytes()};
}

}  // namespace

Trial logcumsumexp_trial(const Workload& workload, const Device& device) {
  const Scan scan(workload);
  if (workload.type_name() == "c64") return c64_trial(scan, device);
  const auto input = random_input(workload, scan);
  const auto out = std::make_shared<Array>(workload.type_name(), scan.shape);

  const auto call = [input, out, scan, &device, input_view = input->send_to(device),
                     out_view = out->send_to(device)] {
    logcumsumexp(input_view, scan.dim, out_view, scan.options, device.context());
  };
  const auto checked_result = [=, &device]() -> const Array& {
    out->refill(device, call);
    const auto x = [&](std::int64_t i) { return input->get(i); };
    out->check([&](std::int64_t i) { return scan.result(x, i); });
    return *out;
  };
  return {call, "elements", input->size(), input->bytes() + out->bytes(), checked_result};
}

Trial logcumsumexp_backward_trial(const Workload& workload, const Device& device) {
  const Scan scan(workload);
  const auto input = random_input(workload, scan);
  const auto grad_out = std::make_shared<Array>(workload.type_name(), scan.shape);
  const auto gradient = std::make_shared<Array>(workload.type_name(), scan.shape);

  const auto call = [input, grad_out, gradient, scan, &device, input_view = input->send_to(device),
                     grad_out_view = grad_out->send_to(device),
                     gradient_view = gradient->send_to(device)] {
    logcumsumexp_backward(grad_out_view, input_view, scan.dim, gradient_view, scan.options,
                          device.context());
  };
  call();
  gradient->fetch_from(device);
  gradient->check([&](std::int64_t i) {
    double prefix = 0;  // In units of exp(x[i]).
    double sum = 0;
    for (std::int64_t step = 0; step < scan.length; ++step) {
      const std::int64_t j = scan.in_line_with(i, step);
      prefix += std::exp(input->get(j) - input->get(i));
      if (step >= scan.steps_to(i)) sum += grad_out->get(j) / prefix;
    }
    return sum;
  });
  return {call, "elements", input->size(), 3 * input->bytes()};
}

}  // namespace sylvite::bench
