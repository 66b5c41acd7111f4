// update_rows and its shape function.
#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <sylvite/sylvite.hpp>

#include <cstdint>
#include <optional>

#include "python/core/array.h"
#include "python/core/operators.h"
#include "python/core/runner.h"

namespace sylvite::python {

using namespace nb::literals;

namespace {

void update_rows(const Output& weight, const Array& indices, const Array& values,
                 const Output& squares, const Output& momentum, double rate, std::int32_t rule,
                 std::optional<double> eps, double beta1, double beta2, double weight_decay,
                 bool decoupled, bool maximize, std::int64_t steps_taken, std::uint64_t seed,
                 Runner* runner) {
  const sylvite_update_rows_options options = {sizeof options,  rule,
                                               maximize,        squares,
                                               momentum,        weight_decay,
                                               decoupled,       eps.has_value(),
                                               eps.value_or(0), 1,
                                               beta1,           beta2,
                                               steps_taken,     seed};
  run(runner, weight.device(), [&](sylvite_context* context) {
    return sylvite_update_rows(context, weight, indices, values, rate, &options);
  });
}

nb::tuple update_rows_shape(const Array& weight, const Array& indices, const Array& values,
                            const Array& squares, const Array& momentum, std::int32_t rule) {
  const sylvite_update_rows_options options = {sizeof options, rule, 0, squares, momentum};
  sylvite_shape out;
  detail::check(sylvite_update_rows_shape(weight, indices, values, 0, &out, &options));
  return to_python(out);
}

}  // namespace

void define_updates(nb::module_& module) {
  const auto indices = "indices"_a.none(), squares = "squares"_a.none();
  const auto momentum = "momentum"_a.none();
  module.def("update_rows", update_rows, "weight"_a, indices, "values"_a, squares, momentum,
             "rate"_a, "rule"_a, "eps"_a.none(), "beta1"_a, "beta2"_a, "weight_decay"_a,
             "decoupled"_a, "maximize"_a, "steps_taken"_a, "seed"_a, "context"_a = nb::none());
  module.def("update_rows_shape", update_rows_shape, "weight"_a, indices, "values"_a, squares,
             momentum, "rule"_a);
}

}  // namespace sylvite::python
