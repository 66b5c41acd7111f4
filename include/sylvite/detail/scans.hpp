// A part of sylvite.hpp: logcumsumexp and its gradient.
#ifndef SYLVITE_DETAIL_SCANS_HPP_
#define SYLVITE_DETAIL_SCANS_HPP_

#include <sylvite/sylvite.h>
#include <sylvite/detail/view.hpp>

#include <cstdint>

namespace sylvite {

struct LogcumsumexpOptions {
  bool reverse = false;
  bool exclusive = false;
};

namespace detail {

inline sylvite_logcumsumexp_options plain(const LogcumsumexpOptions& options) {
  return {sizeof(sylvite_logcumsumexp_options), options.reverse, options.exclusive};
}

}  // namespace detail

inline void logcumsumexp(const View& input, std::int64_t dim, const View& out,
                         const LogcumsumexpOptions& options = {},
                         sylvite_context* context = nullptr) {
  using detail::Argument;
  const sylvite_logcumsumexp_options plain = detail::plain(options);
  detail::check(sylvite_logcumsumexp(context, Argument(input), dim, Argument(out, "out"), &plain));
}

inline void logcumsumexp_backward(const View& grad_out, const View& input, std::int64_t dim,
                                  const View& grad_input, const LogcumsumexpOptions& options = {},
                                  sylvite_context* context = nullptr) {
  using detail::Argument;
  const sylvite_logcumsumexp_options plain = detail::plain(options);
  detail::check(sylvite_logcumsumexp_backward(context, Argument(grad_out), Argument(input), dim,
                                              Argument(grad_input, "grad_input"), &plain));
}

inline TensorShape logcumsumexp_shape(const View& input, std::int64_t dim,
                                      const LogcumsumexpOptions& options = {}) {
  using detail::Argument;
  const auto plain = detail::plain(options);
  return detail::inferred([&](sylvite_shape* out) {
    return sylvite_logcumsumexp_shape(Argument(input), dim, out, &plain);
  });
}

inline TensorShape logcumsumexp_backward_shape(const View& grad_out, const View& input,
                                               std::int64_t dim,
                                               const LogcumsumexpOptions& options = {}) {
  using detail::Argument;
  const auto plain = detail::plain(options);
  return detail::inferred([&](sylvite_shape* out) {
    return sylvite_logcumsumexp_backward_shape(Argument(grad_out), Argument(input), dim, out,
                                               &plain);
  });
}

}  // namespace sylvite

#endif  // SYLVITE_DETAIL_SCANS_HPP_
