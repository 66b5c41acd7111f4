#include <cmath>
#include <memory>
#include <span>
#include <string>

#include "array.h"
#include "trial.h"

namespace sylvite::bench {

Trial logcumsumexp_trial(const Workload& workload, const Device& device) {
  const Shape shape = workload.shape("shape");
  const int dim = std::stoi(workload.text("dim"));
  const std::int64_t length = shape.at(dim);
  const std::int64_t stride = product(std::span(shape).subspan(dim + 1));
  const auto step_of = [&](std::int64_t i) { return i / stride % length; };
  const LogcumsumexpOptions options{.reverse = workload.has("reverse")};
  const auto input = std::make_shared<Array>(workload.type_name(), shape);
  const auto out = std::make_shared<Array>(workload.type_name(), shape);
  if (workload.has("ramp")) {
    const double slope = std::stod(workload.text("ramp"));
    for (std::int64_t i = 0; i < input->size(); ++i) {
      input->set(i, input->get(i) + slope * static_cast<double>(step_of(i)));
    }
  }

  const auto call = [input, out, dim, options, &device, input_view = input->send_to(device),
                     out_view = out->send_to(device)] {
    logcumsumexp(input_view, dim, out_view, options, device.context());
  };
  call();
  out->fetch_from(device);
  out->check([&](std::int64_t i) {
    const std::int64_t terms = options.reverse ? length - step_of(i) : step_of(i) + 1;
    const std::int64_t step = options.reverse ? stride : -stride;
    const double shift = input->get(i);
    double sum = 0;
    for (std::int64_t j = 0; j < terms; ++j) sum += std::exp(input->get(i + j * step) - shift);
    return shift + std::log(sum);
  });
  return {call, "elements", input->size(), input->bytes() + out->bytes()};
}

}  // namespace sylvite::bench
