// A part of sylvite.hpp: matmul and its gradients.
#ifndef SYLVITE_DETAIL_PRODUCTS_HPP_
#define SYLVITE_DETAIL_PRODUCTS_HPP_

#include <sylvite/sylvite.h>
#include <sylvite/detail/view.hpp>

#include <optional>

namespace sylvite {

struct MatmulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
  bool allow_tf32 = false;
};

struct MatmulGradientShapes {
  TensorShape a, b;
};

namespace detail {

inline sylvite_matmul_options plain(const MatmulOptions& options) {
  return {sizeof(sylvite_matmul_options), options.transpose_a, options.transpose_b,
          options.allow_tf32};
}

}  // namespace detail

inline void matmul(const View& a, const View& b, const View& out, const MatmulOptions& options = {},
                   sylvite_context* context = nullptr) {
  using detail::Argument;
  const sylvite_matmul_options plain = detail::plain(options);
  detail::check(sylvite_matmul(context, Argument(a), Argument(b), Argument(out, "out"), &plain));
}

inline void matmul_backward(const View& grad_out, const View& a, const View& b,
                            const std::optional<View>& grad_a, const std::optional<View>& grad_b,
                            const MatmulOptions& options = {}, sylvite_context* context = nullptr) {
  using detail::Argument;
  const sylvite_matmul_options plain = detail::plain(options);
  detail::check(sylvite_matmul_backward(context, Argument(grad_out), Argument(a), Argument(b),
                                        Argument(grad_a, "grad_a"), Argument(grad_b, "grad_b"),
                                        &plain));
}

inline TensorShape matmul_shape(const View& a, const View& b, const MatmulOptions& options = {}) {
  using detail::Argument;
  const auto plain = detail::plain(options);
  return detail::inferred([&](sylvite_shape* out) {
    return sylvite_matmul_shape(Argument(a), Argument(b), out, &plain);
  });
}

inline MatmulGradientShapes matmul_backward_shape(const View& grad_out, const View& a,
                                                  const View& b,
                                                  const MatmulOptions& options = {}) {
  using detail::Argument;
  const sylvite_matmul_options plain = detail::plain(options);
  sylvite_shape of_a, of_b;
  detail::check(sylvite_matmul_backward_shape(Argument(grad_out), Argument(a), Argument(b), &of_a,
                                              &of_b, &plain));
  return {of_a, of_b};
}

}  // namespace sylvite

#endif  // SYLVITE_DETAIL_PRODUCTS_HPP_
