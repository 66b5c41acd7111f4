#include "recurrence/recurrence_tester.h"

#include <algorithm>
#include <utility>

#include "recurrence/inexact.h"

namespace sylvite_test {
namespace {

constexpr std::array kGradientNames = {"grad_a", "grad_b", "grad_initial"};

std::string describe_steps(const RecurrenceOptions& options) {
  return " along " + std::to_string(options.dim) + (options.reverse ? " in reverse" : "");
}

const sylvite_linear_recurrence_options* bind_options(Call& call,
                                                      const RecurrenceOptions& options) {
  return call.options(sylvite_linear_recurrence_options{
      .initial = call.input("initial", options.initial, {.optional = true}),
      .reverse = options.reverse});
}

// Where each step of each sequence lies, in the result and in the tensors that broadcast to it.
class Sequences {
 public:
  Sequences(const Shape& shape, const RecurrenceOptions& options)
      : shape_(shape.empty() ? Shape{1} : shape),
        dim_(options.dim < 0 ? options.dim + std::ssize(shape_) : options.dim),
        reverse_(options.reverse),
        inner_(element_count({shape_.begin() + dim_ + 1, shape_.end()})) {}

  [[nodiscard]] std::int64_t length() const { return shape_[dim_]; }
  [[nodiscard]] std::int64_t count() const {
    return length() == 0 ? 0 : element_count(shape_) / length();
  }
  [[nodiscard]] std::int64_t at(std::int64_t sequence, std::int64_t step) const {
    return (sequence / inner_ * length() + (reverse_ ? length() - 1 - step : step)) * inner_ +
           sequence % inner_;
  }

  // For each element of the result, which of the tensor's own it has.
  [[nodiscard]] std::vector<std::int64_t> places_in(Shape own) const {
    own.insert(own.begin(), shape_.size() - own.size(), 1);
    Strides strides = strides_for(own, Layout::row_major);
    for (std::size_t d = 0; d < own.size(); ++d) strides[d] *= own[d] == 1 ? 0 : 1;
    return element_offsets(shape_, strides);
  }
  [[nodiscard]] std::vector<std::int64_t> places_in_initial(Shape own) const {
    if (own.size() == shape_.size()) return places_in(own);
    own.insert(own.begin(), shape_.size() - 1 - own.size(), 1);
    own.insert(own.begin() + dim_, 1);
    return places_in(own);
  }

 private:
  Shape shape_;
  std::int64_t dim_;
  bool reverse_;
  std::int64_t inner_;
};

// A tensor, by the result's elements. An absent one is 0.
struct Spread {
  Spread(const Tensor& tensor, const Sequences& sequences)
      : own(inexact(tensor.values())), places(sequences.places_in(tensor.shape())) {}
  Spread(const std::optional<Tensor>& initial, const Sequences& sequences)
      : own(inexact(initial ? initial->values() : Values{0})),
        places(sequences.places_in_initial(initial ? initial->shape() : Shape{})) {}

  const Inexact& operator[](std::int64_t i) const { return own[places[i]]; }

  std::vector<Inexact> own;
  std::vector<std::int64_t> places;
};

// Five times the plain loop's bound, of which an Inexact's error is twice.
Expected within_promise(const Shape& shape, std::vector<Inexact> elements, Dtype out) {
  for (Inexact& each : elements) each.error *= 2.5;
  return expected_of(shape, elements, out);
}

Inexact gated(const Inexact& a, const Inexact& h) { return a.value == 0 ? Inexact{} : a * h; }

}  // namespace

RecurrenceTester::RecurrenceTester(const Context& context, Tensor a, Tensor b,
                                   RecurrenceOptions options)
    : OperatorTester("linear_recurrence", context),
      a_(std::move(a)),
      b_(std::move(b)),
      options_(std::move(options)) {}

Functions RecurrenceTester::bind(Call& call, const Tensor& out) const {
  const sylvite_tensor *a = call.input("a", a_), *b = call.input("b", b_);
  const auto* options = bind_options(call, options_);
  const sylvite_tensor* result = call.output("out", out);
  const std::int64_t dim = options_.dim;
  return {
      [=](sylvite_context* c) { return sylvite_linear_recurrence(c, a, b, dim, result, options); },
      [=](sylvite_shape* shape) {
        return sylvite_linear_recurrence_shape(a, b, dim, shape, options);
      }};
}

Expected RecurrenceTester::reference(Dtype out) const {
  Shape shape = a_.shape(), other = b_.shape();
  if (shape.size() < other.size()) std::swap(shape, other);
  std::transform(other.rbegin(), other.rend(), shape.rbegin(), shape.rbegin(),
                 [](std::int64_t x, std::int64_t y) { return x == 1 ? y : x; });
  const Sequences sequences(shape, options_);
  const Spread a(a_, sequences), b(b_, sequences), initial(options_.initial, sequences);
  std::vector<Inexact> h(element_count(shape));
  for (std::int64_t s = 0; s < sequences.count(); ++s) {
    Inexact state = initial[sequences.at(s, 0)];
    for (std::int64_t t = 0; t < sequences.length(); ++t) {
      const std::int64_t i = sequences.at(s, t);
      h[i] = state = a[i].value == 0 ? b[i] : a[i] * state + b[i];
    }
  }
  return within_promise(shape, h, out);
}

std::string RecurrenceTester::describe_options() const { return describe_steps(options_); }

RecurrenceGradientTester::RecurrenceGradientTester(const Context& context, Of result,
                                                   Tensor grad_out, Tensor a, Tensor h,
                                                   RecurrenceOptions options)
    : OperatorTester("linear_recurrence_backward", context),
      result_(result),
      grad_out_(std::move(grad_out)),
      a_(std::move(a)),
      h_(std::move(h)),
      options_(std::move(options)) {}

RecurrenceGradientTester& RecurrenceGradientTester::beside(Of other, const Tensor& gradient) {
  others_[other] = gradient;
  return *this;
}

Functions RecurrenceGradientTester::bind(Call& call, const Tensor& out) const {
  const sylvite_tensor *grad_out = call.input("grad_out", grad_out_), *a = call.input("a", a_),
                       *h = call.input("h", h_);
  const auto* options = bind_options(call, options_);
  std::array<const sylvite_tensor*, 3> of{};
  for (const Of i : {kA, kB, kInitial}) {
    of[i] = call.output(kGradientNames[i], i == result_ ? out : others_[i], {.optional = true});
  }
  return {[=, dim = options_.dim](sylvite_context* c) {
            return sylvite_linear_recurrence_backward(c, grad_out, a, h, dim, of[0], of[1], of[2],
                                                      options);
          },
          [=, dim = options_.dim, wanted = result_](sylvite_shape* shape) {
            std::array<sylvite_shape*, 3> to{};
            to[wanted] = shape;
            return sylvite_linear_recurrence_backward_shape(grad_out, a, h, dim, to[0], to[1],
                                                            to[2], options);
          }};
}

Dtype RecurrenceGradientTester::inferred_dtype() const {
  if (result_ == kInitial) return options_.initial.value_or(grad_out_).dtype();
  return (result_ == kA ? a_ : grad_out_).dtype();
}

Expected RecurrenceGradientTester::reference_of(Of which, Dtype out) const {
  const Sequences sequences(h_.shape(), options_);
  const Spread grad_out(grad_out_, sequences), a(a_, sequences), h(h_, sequences);
  const Spread initial(options_.initial, sequences);
  std::vector<Inexact> of_a(a.own.size()), of_b(h.own.size()), of_initial(initial.own.size());
  for (std::int64_t s = 0; s < sequences.count(); ++s) {
    Inexact from_later;
    for (std::int64_t t = sequences.length() - 1; t >= 0; --t) {
      const std::int64_t i = sequences.at(s, t);
      of_b[i] = from_later + grad_out[i];
      if (t > 0 || options_.initial) {
        of_a[a.places[i]] += of_b[i] * (t > 0 ? h[sequences.at(s, t - 1)] : initial[i]);
      }
      from_later = gated(a[i], of_b[i]);
    }
    of_initial[initial.places[sequences.at(s, 0)]] += from_later;
  }
  if (which == kInitial) return within_promise(options_.initial.value().shape(), of_initial, out);
  return which == kA ? within_promise(a_.shape(), of_a, out)
                     : within_promise(h_.shape(), of_b, out);
}

std::string RecurrenceGradientTester::describe_options() const {
  return describe_steps(options_) + ", for " + kGradientNames[result_];
}

void RecurrenceGradientTester::check_optional_outputs() const {
  for (const Of i : {kA, kB, kInitial}) {
    if (const auto& other = others_[i]; other && i != result_) {
      check_matches(kGradientNames[i], *other, reference_of(i, other->dtype()));
    }
  }
}

}  // namespace sylvite_test
