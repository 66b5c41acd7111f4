// A part of sylvite.hpp: linear_recurrence, selective_scan and their gradients.
#ifndef SYLVITE_DETAIL_RECURRENCES_HPP_
#define SYLVITE_DETAIL_RECURRENCES_HPP_

#include <sylvite/sylvite.h>
#include <sylvite/detail/view.hpp>

#include <cstdint>
#include <optional>

namespace sylvite {

struct RecurrenceOptions {
  std::optional<View> initial{};
  bool reverse = false;
};

// Where to put each gradient that is wanted.
struct RecurrenceGradients {
  std::optional<View> a{}, b{}, initial{};
};

struct RecurrenceGradientShapes {
  TensorShape a, b;
  std::optional<TensorShape> initial;
};

struct SelectiveScanOptions {
  std::optional<View> D{}, z{}, delta_bias{};
  bool delta_softplus = false;
  std::optional<View> initial_state{};
};

struct SelectiveScanShapes {
  TensorShape out, last_state;
};

struct SelectiveScanGradients {
  std::optional<View> u{}, delta{}, A{}, B{}, C{}, D{}, z{}, delta_bias{}, initial_state{};
};

struct SelectiveScanGradientShapes {
  TensorShape u, delta, A, B, C;
  std::optional<TensorShape> D, z, delta_bias, initial_state;
};

namespace detail {

// The C structs point into these.
class PlainRecurrenceOptions {
 public:
  explicit PlainRecurrenceOptions(const RecurrenceOptions& options)
      : initial_(options.initial), plain_{sizeof plain_, initial_, options.reverse} {}
  PlainRecurrenceOptions(const PlainRecurrenceOptions&) = delete;
  operator const sylvite_linear_recurrence_options*() const { return &plain_; }

 private:
  Argument initial_;
  sylvite_linear_recurrence_options plain_;
};

class PlainSelectiveOptions {
 public:
  explicit PlainSelectiveOptions(const SelectiveScanOptions& options)
      : skip_(options.D),
        z_(options.z),
        bias_(options.delta_bias),
        initial_(options.initial_state),
        plain_{sizeof plain_, skip_, z_, bias_, initial_, options.delta_softplus} {}
  PlainSelectiveOptions(const PlainSelectiveOptions&) = delete;
  operator const sylvite_selective_scan_options*() const { return &plain_; }

 private:
  Argument skip_, z_, bias_, initial_;
  sylvite_selective_scan_options plain_;
};

// Where a shape function reports the gradient of an input, if there is that input.
class ShapeIfGiven {
 public:
  explicit ShapeIfGiven(const std::optional<View>& input) : is_given_(input.has_value()) {}
  operator sylvite_shape*() { return is_given_ ? &shape_ : nullptr; }
  [[nodiscard]] std::optional<TensorShape> get() const {
    return is_given_ ? std::optional<TensorShape>(shape_) : std::nullopt;
  }

 private:
  bool is_given_;
  sylvite_shape shape_{};
};

}  // namespace detail

inline void linear_recurrence(const View& a, const View& b, std::int64_t dim, const View& out,
                              const RecurrenceOptions& options = {},
                              sylvite_context* context = nullptr) {
  using detail::Argument;
  detail::check(sylvite_linear_recurrence(context, Argument(a), Argument(b), dim,
                                          Argument(out, "out"),
                                          detail::PlainRecurrenceOptions(options)));
}

inline TensorShape linear_recurrence_shape(const View& a, const View& b, std::int64_t dim,
                                           const RecurrenceOptions& options = {}) {
  using detail::Argument;
  return detail::inferred([&](sylvite_shape* out) {
    return sylvite_linear_recurrence_shape(Argument(a), Argument(b), dim, out,
                                           detail::PlainRecurrenceOptions(options));
  });
}

inline void linear_recurrence_backward(const View& grad_out, const View& a, const View& h,
                                       std::int64_t dim, const RecurrenceGradients& gradients,
                                       const RecurrenceOptions& options = {},
                                       sylvite_context* context = nullptr) {
  using detail::Argument;
  detail::check(sylvite_linear_recurrence_backward(
      context, Argument(grad_out), Argument(a), Argument(h), dim, Argument(gradients.a, "grad_a"),
      Argument(gradients.b, "grad_b"), Argument(gradients.initial, "grad_initial"),
      detail::PlainRecurrenceOptions(options)));
}

inline RecurrenceGradientShapes linear_recurrence_backward_shape(
    const View& grad_out, const View& a, const View& h, std::int64_t dim,
    const RecurrenceOptions& options = {}) {
  using detail::Argument;
  sylvite_shape of_a, of_b;
  detail::ShapeIfGiven of_initial(options.initial);
  detail::check(sylvite_linear_recurrence_backward_shape(Argument(grad_out), Argument(a),
                                                         Argument(h), dim, &of_a, &of_b, of_initial,
                                                         detail::PlainRecurrenceOptions(options)));
  return {of_a, of_b, of_initial.get()};
}

inline void selective_scan(const View& u, const View& delta, const View& A, const View& B,
                           const View& C, const View& out,
                           const std::optional<View>& last_state = std::nullopt,
                           const SelectiveScanOptions& options = {},
                           sylvite_context* context = nullptr) {
  using detail::Argument;
  detail::check(sylvite_selective_scan(context, Argument(u), Argument(delta), Argument(A),
                                       Argument(B), Argument(C), Argument(out, "out"),
                                       Argument(last_state, "last_state"),
                                       detail::PlainSelectiveOptions(options)));
}

inline SelectiveScanShapes selective_scan_shape(const View& u, const View& delta, const View& A,
                                                const View& B, const View& C,
                                                const SelectiveScanOptions& options = {}) {
  using detail::Argument;
  sylvite_shape out, last_state;
  detail::check(sylvite_selective_scan_shape(Argument(u), Argument(delta), Argument(A), Argument(B),
                                             Argument(C), &out, &last_state,
                                             detail::PlainSelectiveOptions(options)));
  return {out, last_state};
}

inline void selective_scan_backward(const View& grad_out,
                                    const std::optional<View>& grad_last_state, const View& u,
                                    const View& delta, const View& A, const View& B, const View& C,
                                    const SelectiveScanGradients& gradients,
                                    const SelectiveScanOptions& options = {},
                                    sylvite_context* context = nullptr) {
  using detail::Argument;
  const Argument of[] = {Argument(gradients.u, "gradients.u"),
                         Argument(gradients.delta, "gradients.delta"),
                         Argument(gradients.A, "gradients.A"),
                         Argument(gradients.B, "gradients.B"),
                         Argument(gradients.C, "gradients.C"),
                         Argument(gradients.D, "gradients.D"),
                         Argument(gradients.z, "gradients.z"),
                         Argument(gradients.delta_bias, "gradients.delta_bias"),
                         Argument(gradients.initial_state, "gradients.initial_state")};
  const sylvite_selective_scan_gradients plain = {sizeof plain, of[0], of[1], of[2], of[3],
                                                  of[4],        of[5], of[6], of[7], of[8]};
  detail::check(sylvite_selective_scan_backward(
      context, Argument(grad_out), Argument(grad_last_state), Argument(u), Argument(delta),
      Argument(A), Argument(B), Argument(C), &plain, detail::PlainSelectiveOptions(options)));
}

inline SelectiveScanGradientShapes selective_scan_backward_shape(
    const View& grad_out, const std::optional<View>& grad_last_state, const View& u,
    const View& delta, const View& A, const View& B, const View& C,
    const SelectiveScanOptions& options = {}) {
  using detail::Argument;
  sylvite_shape of[5];
  detail::ShapeIfGiven skip(options.D), z(options.z), bias(options.delta_bias),
      initial(options.initial_state);
  const sylvite_selective_scan_gradient_shapes plain = {
      sizeof plain, &of[0], &of[1], &of[2], &of[3], &of[4], skip, z, bias, initial};
  detail::check(sylvite_selective_scan_backward_shape(
      Argument(grad_out), Argument(grad_last_state), Argument(u), Argument(delta), Argument(A),
      Argument(B), Argument(C), &plain, detail::PlainSelectiveOptions(options)));
  return {of[0], of[1], of[2], of[3], of[4], skip.get(), z.get(), bias.get(), initial.get()};
}

}  // namespace sylvite

#endif  // SYLVITE_DETAIL_RECURRENCES_HPP_
