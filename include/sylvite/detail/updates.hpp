// A part of sylvite.hpp: an optimiser's step on some rows of a table.
#ifndef SYLVITE_DETAIL_UPDATES_HPP_
#define SYLVITE_DETAIL_UPDATES_HPP_

#include <sylvite/sylvite.h>
#include <sylvite/detail/view.hpp>

#include <cstdint>
#include <optional>

namespace sylvite {

enum class UpdateRule : std::int32_t {
  sgd = SYLVITE_UPDATE_SGD,
  adagrad = SYLVITE_UPDATE_ADAGRAD,
  rowwise_adagrad = SYLVITE_UPDATE_ROWWISE_ADAGRAD,
  adam = SYLVITE_UPDATE_ADAM
};

struct UpdateOptions {
  UpdateRule rule = UpdateRule::sgd;
  std::optional<View> squares{};
  std::optional<View> momentum{};
  std::optional<double> eps{};
  double beta1 = 0.9;
  double beta2 = 0.999;
  double weight_decay = 0;
  bool decoupled_weight_decay = false;
  bool maximize = false;
  std::int64_t steps_taken = 0;
  std::uint64_t seed = 0;
};

namespace detail {

template <class Use>
auto with_plain(const UpdateOptions& options, const Argument& squares, const Argument& momentum,
                Use use) {
  const sylvite_update_rows_options plain = {sizeof plain,
                                             static_cast<std::int32_t>(options.rule),
                                             options.maximize,
                                             squares,
                                             momentum,
                                             options.weight_decay,
                                             options.decoupled_weight_decay,
                                             options.eps.has_value(),
                                             options.eps.value_or(0),
                                             1,
                                             options.beta1,
                                             options.beta2,
                                             options.steps_taken,
                                             options.seed};
  return use(&plain);
}

}  // namespace detail

inline void update_rows(const View& weight, const std::optional<View>& indices, const View& values,
                        double learning_rate, const UpdateOptions& options = {},
                        sylvite_context* context = nullptr) {
  using detail::Argument;
  const Argument squares(options.squares, "squares"), momentum(options.momentum, "momentum");
  detail::check(detail::with_plain(options, squares, momentum, [&](const auto* plain) {
    return sylvite_update_rows(context, Argument(weight, "weight"), Argument(indices),
                               Argument(values), learning_rate, plain);
  }));
}

inline TensorShape update_rows_shape(const View& weight, const std::optional<View>& indices,
                                     const View& values, double learning_rate,
                                     const UpdateOptions& options = {}) {
  using detail::Argument;
  const Argument squares(options.squares), momentum(options.momentum);
  return detail::with_plain(options, squares, momentum, [&](const auto* plain) {
    return detail::inferred([&](sylvite_shape* out) {
      return sylvite_update_rows_shape(Argument(weight), Argument(indices), Argument(values),
                                       learning_rate, out, plain);
    });
  });
}

}  // namespace sylvite

#endif  // SYLVITE_DETAIL_UPDATES_HPP_
