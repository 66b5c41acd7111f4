// A part of sylvite.hpp: linear and its packed weights, layer_norm and softmax.
#ifndef SYLVITE_DETAIL_LAYERS_HPP_
#define SYLVITE_DETAIL_LAYERS_HPP_

#include <sylvite/sylvite.h>
#include <sylvite/detail/view.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>

namespace sylvite {

enum class Activation : std::int32_t {
  none = SYLVITE_ACTIVATION_NONE,
  relu = SYLVITE_ACTIVATION_RELU,
  gelu = SYLVITE_ACTIVATION_GELU,
  gelu_tanh = SYLVITE_ACTIVATION_GELU_TANH,
  silu = SYLVITE_ACTIVATION_SILU,
  sigmoid = SYLVITE_ACTIVATION_SIGMOID
};

enum class WeightFormat : std::int32_t {
  floats = SYLVITE_WEIGHT_FLOAT,
  bf16 = SYLVITE_WEIGHT_BF16,
  int8 = SYLVITE_WEIGHT_INT8
};

struct LinearOptions {
  std::optional<View> bias{};
  Activation activation = Activation::none;
  std::optional<View> residual{};
  bool allow_tf32 = false;
};

struct LayerNormOptions {
  std::optional<View> weight{};
  std::optional<View> bias{};
  double eps = 1e-5;
  std::optional<View> residual{};
  bool rms = false;
};

struct SoftmaxOptions {
  double scale = 1;
  std::optional<View> lengths{};
};

struct PackedLinearInfo {
  TensorShape weight;  // (N, K), with the type of the inputs that it takes.
  WeightFormat format;
};

namespace detail {

// Each calls use(plain), with options for the C API that last until that returns.
template <class Use>
auto with_plain(const LinearOptions& options, Use use) {
  const Argument bias(options.bias), residual(options.residual);
  const sylvite_linear_options plain = {sizeof plain, bias, residual,
                                        static_cast<std::int32_t>(options.activation),
                                        options.allow_tf32};
  return use(&plain);
}

template <class Use>
auto with_plain(const LayerNormOptions& options, Use use) {
  const Argument weight(options.weight), bias(options.bias), residual(options.residual);
  const sylvite_layer_norm_options plain = {sizeof plain, weight, bias,       residual,
                                            options.rms,  1,      options.eps};
  return use(&plain);
}

template <class Use>
auto with_plain(const SoftmaxOptions& options, Use use) {
  const Argument lengths(options.lengths);
  const sylvite_softmax_options plain = {sizeof plain, lengths, 1, options.scale};
  return use(&plain);
}

}  // namespace detail

inline TensorShape pack_linear_shape(const View& weight, WeightFormat format) {
  return detail::inferred([&](sylvite_shape* out) {
    return sylvite_pack_linear_shape(detail::Argument(weight), static_cast<std::int32_t>(format),
                                     out, nullptr);
  });
}

inline void pack_linear(const View& weight, WeightFormat format, const View& packed,
                        sylvite_context* context = nullptr) {
  using detail::Argument;
  detail::check(sylvite_pack_linear(context, Argument(weight), static_cast<std::int32_t>(format),
                                    Argument(packed, "packed"), nullptr));
}

inline PackedLinearInfo inspect_packed_linear(const View& packed) {
  sylvite_packed_linear_info info{};
  info.struct_size = sizeof info;
  detail::check(sylvite_inspect_packed_linear(detail::Argument(packed), &info));
  return {info.weight, static_cast<WeightFormat>(info.format)};
}

// Packs a weight into memory of its own, aligned for speed. It is a container of those bytes, and
// so serves as linear's `weight`.
class PackedLinear {
 public:
  explicit PackedLinear(const View& weight, WeightFormat format = WeightFormat::floats,
                        sylvite_context* context = nullptr)
      : size_(pack_linear_shape(weight, format).shape.count()),
        bytes_(static_cast<std::uint8_t*>(::operator new(size_, kAlignment))) {
    pack_linear(weight, format, {bytes_.get(), {size_}}, context);
  }

  [[nodiscard]] const std::uint8_t* data() const { return bytes_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(std::uint8_t* bytes) const { ::operator delete(bytes, kAlignment); }
  };

  std::size_t size_;
  std::unique_ptr<std::uint8_t, Free> bytes_;
};

inline void linear(const View& input, const View& weight, const View& out,
                   const LinearOptions& options = {}, sylvite_context* context = nullptr) {
  using detail::Argument;
  detail::check(detail::with_plain(options, [&](const auto* plain) {
    return sylvite_linear(context, Argument(input), Argument(weight), Argument(out, "out"), plain);
  }));
}

// A packed weight that has its data is inspected, so that the answer is whole.
inline TensorShape linear_shape(const View& input, const View& weight,
                                const LinearOptions& options = {}) {
  using detail::Argument;
  const sylvite_tensor given = weight.tensor();
  if (given.data != nullptr && given.ndim == 1 && given.dtype.code == SYLVITE_UINT &&
      given.dtype.bits == 8) {
    const TensorShape held = inspect_packed_linear(weight).weight;
    return linear_shape(input, {nullptr, held.dtype, held.shape}, options);
  }
  return detail::with_plain(options, [&](const auto* plain) {
    return detail::inferred([&](sylvite_shape* out) {
      return sylvite_linear_shape(Argument(input), Argument(weight), out, plain);
    });
  });
}

inline void layer_norm(const View& input, const View& out, const LayerNormOptions& options = {},
                       sylvite_context* context = nullptr) {
  using detail::Argument;
  detail::check(detail::with_plain(options, [&](const auto* plain) {
    return sylvite_layer_norm(context, Argument(input), Argument(out, "out"), plain);
  }));
}

inline TensorShape layer_norm_shape(const View& input, const LayerNormOptions& options = {}) {
  return detail::with_plain(options, [&](const auto* plain) {
    return detail::inferred([&](sylvite_shape* out) {
      return sylvite_layer_norm_shape(detail::Argument(input), out, plain);
    });
  });
}

inline void softmax(const View& input, const View& out, const SoftmaxOptions& options = {},
                    sylvite_context* context = nullptr) {
  using detail::Argument;
  detail::check(detail::with_plain(options, [&](const auto* plain) {
    return sylvite_softmax(context, Argument(input), Argument(out, "out"), plain);
  }));
}

inline TensorShape softmax_shape(const View& input, const SoftmaxOptions& options = {}) {
  return detail::with_plain(options, [&](const auto* plain) {
    return detail::inferred([&](sylvite_shape* out) {
      return sylvite_softmax_shape(detail::Argument(input), out, plain);
    });
  });
}

}  // namespace sylvite

#endif  // SYLVITE_DETAIL_LAYERS_HPP_
