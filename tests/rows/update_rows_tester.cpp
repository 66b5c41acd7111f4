#include "rows/update_rows_tester.h"

#include <algorithm>
#include <numeric>

namespace sylvite_test {
namespace {

std::optional<Tensor> copy_of(const std::optional<Tensor>& tensor) {
  if (!tensor) return std::nullopt;
  Tensor copy(tensor->dtype(), tensor->shape());
  copy.assign_bytes(tensor->bytes());
  return copy;
}

Expected unchanged(const std::optional<Tensor>& tensor) {
  return tensor ? exactly(tensor->shape(), tensor->values()) : Expected{};
}

// Arithmetic that carries the error of its operands, and adds a rounding of its own.
class Rounding {
 public:
  explicit Rounding(Dtype dtype) : eps_(ulp(dtype, 1)), least_(smallest_normal(dtype)) {}

  [[nodiscard]] Bounded rounded(Wide value, Wide error = 0) const {
    return {value, static_cast<double>(error + (std::abs(value) + error) * eps_ / 2 + least_)};
  }
  [[nodiscard]] Bounded plus(Bounded a, Bounded b, int sign = 1) const {
    return rounded(a.value + sign * b.value, a.tolerance + b.tolerance);
  }
  [[nodiscard]] Bounded times(Bounded a, Bounded b) const {
    return rounded(a.value * b.value, (std::abs(a.value) + a.tolerance) * b.tolerance +
                                          std::abs(b.value) * a.tolerance);
  }
  [[nodiscard]] Bounded over_root(Bounded x, Bounded squares, double eps) const {
    const Wide exact = x.value / (std::sqrt(squares.value) + eps);
    if (std::isinf(squares.value)) return {exact};
    const Wide least = std::sqrt(std::max<Wide>(squares.value - squares.tolerance, 0)) + eps;
    const Wide most = (std::abs(x.value) + x.tolerance) / least * (1 + 2 * eps_);
    return rounded(exact, most - std::abs(exact));
  }
  [[nodiscard]] Bounded towards(Bounded average, Bounded next, double beta) const {
    return plus(average, times(plus(next, average, -1), rounded(1 - beta)));
  }

 private:
  double eps_, least_;
};

}  // namespace

OptimiserState state_for(std::int32_t rule, const Tensor& weight, Random& random,
                         const std::function<Tensor(Dtype, const Shape&)>& allocate) {
  const auto filled = [&](const Shape& shape, double least) {
    const Dtype dtype = weight.dtype() == f64 ? f64 : f32;
    return random.reals(allocate ? allocate(dtype, shape) : Tensor(dtype, shape), least, 2);
  };
  Shape shape = weight.shape();
  if (rule == SYLVITE_UPDATE_ROWWISE_ADAGRAD) shape.resize(1);
  OptimiserState state;
  if (rule != SYLVITE_UPDATE_SGD) state.squares = filled(shape, 0);
  if (rule == SYLVITE_UPDATE_ADAM) state.momentum = filled(shape, -2);
  return state;
}

Tensor distinct_rows(Tensor indices, std::int64_t rows, Random& random) {
  Values all(std::max(rows, indices.part_count()));
  std::iota(all.begin(), all.end(), 0);
  Random shuffling = random.unscripted();
  for (std::int64_t i = 0; i < indices.part_count(); ++i) {
    std::swap(all[i], all[shuffling.integer(i, std::ssize(all) - 1)]);
  }
  all.resize(indices.part_count());
  return indices.assign(all);
}

UpdateTester::UpdateTester(const Context& context, const Tensor& weight,
                           const std::optional<Tensor>& indices, const Tensor& values, double rate,
                           const sylvite_update_rows_options& options, const OptimiserState& state)
    : OperatorTester("update_rows", context),
      weight_(copy_of(weight).value()),
      indices_(indices),
      values_(values),
      rate_(rate),
      options_(options),
      state_(state),
      first_state_{copy_of(state.squares), copy_of(state.momentum)} {
  into(weight);
}

std::string UpdateTester::describe_options() const {
  return " by rule " + std::to_string(options_.rule) + ", with decay " +
         std::to_string(options_.weight_decay);
}

Functions UpdateTester::bind(Call& call, const Tensor& out) const {
  const sylvite_tensor* weight = call.in_place("weight", out);
  const sylvite_tensor* indices =
      call.input("indices", indices_, {.optional = true, .holds_indices = true, .distinct = true});
  const sylvite_tensor* values = call.input("values", values_);
  sylvite_update_rows_options fields = options_;
  if (state_.squares) fields.squares = call.in_place("squares", *state_.squares);
  if (state_.momentum) fields.momentum = call.in_place("momentum", *state_.momentum);
  const auto* options = call.options(fields);
  const double rate = rate_;
  return {[=](sylvite_context* context) {
            return sylvite_update_rows(context, weight, indices, values, rate, options);
          },
          [=](sylvite_shape* shape) {
            return sylvite_update_rows_shape(weight, indices, values, rate, shape, options);
          }};
}

void UpdateTester::before_call(const Tensor& out) const {
  out.assign_bytes(weight_.bytes());
  if (state_.squares) state_.squares->assign_bytes(first_state_.squares.value().bytes());
  if (state_.momentum) state_.momentum->assign_bytes(first_state_.momentum.value().bytes());
}

void UpdateTester::check_optional_outputs() const {
  const Results expected = results();
  if (state_.squares) check_matches("squares", *state_.squares, expected.squares);
  if (state_.momentum) check_matches("momentum", *state_.momentum, expected.momentum);
}

UpdateTester::Results UpdateTester::results() const {
  const sylvite_update_rows_options& o = options_;
  const bool is_adam = o.rule == SYLVITE_UPDATE_ADAM;
  const double eps = o.has_eps != 0 ? o.eps : (is_adam ? 1e-8 : 1e-10);
  const double beta1 = o.has_betas != 0 ? o.beta1 : 0.9, beta2 = o.has_betas != 0 ? o.beta2 : 0.999;
  const double step = static_cast<double>(o.steps_taken) + 1;
  const double correction = std::sqrt(1 - std::pow(beta2, step)) / (1 - std::pow(beta1, step));
  const double l2 = o.decoupled_weight_decay != 0 ? 0 : o.weight_decay;

  const Dtype dtype = weight_.dtype();
  const Rounding r(accumulator_of(dtype));
  Results results{unchanged(weight_), unchanged(first_state_.squares),
                  unchanged(first_state_.momentum)};
  const Values values = values_.values(), named = indices_ ? indices_->values() : Values();
  const std::int64_t width = weight_.shape()[1];
  for (std::int64_t entry = 0; width > 0 && entry < values_.shape()[0]; ++entry) {
    const auto row = indices_ ? static_cast<std::int64_t>(named[entry]) : entry;
    Bounded* const weights = &results.weight.elements[row * width];
    std::vector<Bounded> gradient;
    Bounded sum{0}, rate = r.rounded(is_adam ? rate_ * correction : rate_);
    for (std::int64_t i = 0; i < width; ++i) {
      const Bounded given{o.maximize != 0 ? -values[entry * width + i] : values[entry * width + i]};
      gradient.push_back(l2 == 0 ? given : r.plus(given, r.times(weights[i], r.rounded(l2))));
      sum = r.plus(sum, r.times(gradient[i], gradient[i]));
    }
    if (o.rule == SYLVITE_UPDATE_ROWWISE_ADAGRAD) {
      Bounded& squares = results.squares.elements[row];
      squares = r.plus(squares, r.times(sum, r.rounded(Wide{1} / width)));
      rate = r.over_root(rate, squares, eps);
    }
    for (std::int64_t i = 0; i < width; ++i) {
      Bounded direction = gradient[i];
      if (o.rule == SYLVITE_UPDATE_ADAGRAD || is_adam) {
        Bounded& squares = results.squares.elements[row * width + i];
        const Bounded square = r.times(direction, direction);
        squares = is_adam ? r.towards(squares, square, beta2) : r.plus(squares, square);
        if (is_adam) {
          Bounded& momentum = results.momentum.elements[row * width + i];
          direction = momentum = r.towards(momentum, direction, beta1);
        }
        direction = r.over_root(direction, squares, eps);
      }
      const Bounded kept = r.times(weights[i], r.rounded(1 - rate_ * (o.weight_decay - l2)));
      weights[i] = r.plus(kept, r.times(direction, rate), -1);
      // Either neighbour may be chosen.
      const double size = static_cast<double>(std::abs(weights[i].value)) + weights[i].tolerance;
      if (size_of(dtype) == 2) weights[i].tolerance += ulp(dtype, size);
    }
  }
  return results;
}

}  // namespace sylvite_test
