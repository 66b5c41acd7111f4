// Sylvite for C++17: typed views, an owning context and exceptions, inline over the C API.
// sylvite.h says what each operator and option means.
#ifndef SYLVITE_SYLVITE_HPP_
#define SYLVITE_SYLVITE_HPP_

#include <sylvite/sylvite.h>

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace sylvite {

class Error : public std::runtime_error {
 public:
  Error(sylvite_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  [[nodiscard]] sylvite_status status() const { return status_; }

 private:
  sylvite_status status_;
};

// The bits of a 16-bit float.
enum class Float16 : std::uint16_t {};
enum class BFloat16 : std::uint16_t {};

// Specialise this to pass arrays of your own element type.
template <class T>
inline constexpr sylvite_dtype dtype_of = [] {
  static_assert(std::is_arithmetic_v<T>, "specialise sylvite::dtype_of for this type");
  constexpr int integer = std::is_signed_v<T> ? SYLVITE_INT : SYLVITE_UINT;
  return sylvite_dtype{std::is_integral_v<T> ? integer : int{SYLVITE_FLOAT}, 8 * sizeof(T), 1};
}();
template <>
inline constexpr sylvite_dtype dtype_of<bool> = {6, 8, 1};  // DLPack's. No operator takes it.
template <>
inline constexpr sylvite_dtype dtype_of<Float16> = {SYLVITE_FLOAT, 16, 1};
template <>
inline constexpr sylvite_dtype dtype_of<BFloat16> = {SYLVITE_BFLOAT, 16, 1};
template <class T>
inline constexpr sylvite_dtype dtype_of<std::complex<T>> = {SYLVITE_COMPLEX, 16 * sizeof(T), 1};

// Sizes or strides, from a braced list or a container.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<std::int64_t> values) { assign(values); }
  template <class Range, class = decltype(std::size(std::declval<const Range&>()))>
  Dims(const Range& values) {
    assign(values);
  }
  Dims(const sylvite_shape& shape) {
    for (int d = 0; d < shape.ndim; ++d) values_.at(size_++) = shape.sizes[d];
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const std::int64_t* begin() const { return values_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return values_.data() + size_; }

 private:
  template <class Range>
  void assign(const Range& values) {
    if (std::size(values) > values_.size()) {
      throw Error(SYLVITE_UNSUPPORTED,
                  "View: rank is " + std::to_string(std::size(values)) + ", but the limit is 16");
    }
    for (const auto value : values) values_[size_++] = static_cast<std::int64_t>(value);
  }

  std::array<std::int64_t, SYLVITE_MAX_RANK> values_{};
  std::size_t size_ = 0;
};

// Nothing in this namespace is part of the API.
namespace detail {
class Argument;
}

// Borrows the elements and keeps its own copy of the shape. Const elements can only be an input.
class View {
  template <class Container>
  using IfContiguous = decltype(std::data(std::declval<Container&>()));

 public:
  template <class T>
  View(T* data, const Dims& shape, const std::optional<Dims>& strides = std::nullopt)
      : data_(const_cast<std::remove_const_t<T>*>(data)),
        is_const_(std::is_const_v<T>),
        dtype_(dtype_of<std::remove_const_t<T>>),
        shape_(shape),
        strides_(strides) {
    if (strides && strides->size() != shape.size()) {
      throw Error(SYLVITE_INVALID_ARGUMENT, "View: " + std::to_string(strides->size()) +
                                                " strides for rank " +
                                                std::to_string(shape.size()));
    }
  }
  template <class T>
  View(T* data, const Dims& shape, std::initializer_list<std::int64_t> strides)
      : View(data, shape, std::optional<Dims>(strides)) {}

  // A whole container, row-major.
  template <class Container, class = IfContiguous<Container>,
            class = std::enable_if_t<!std::is_array_v<Container>>>
  View(Container& elements, const Dims& shape) : View(std::data(elements), shape) {
    double count = 1;
    for (const std::int64_t size : shape) count *= static_cast<double>(size);
    if (count != static_cast<double>(std::size(elements))) {
      throw Error(SYLVITE_INVALID_ARGUMENT, "View: the shape does not match the container's " +
                                                std::to_string(std::size(elements)) + " elements");
    }
  }

  // A whole container, as a vector.
  template <class Container, class = IfContiguous<Container>>
  View(Container& elements)
      : View(std::data(elements), {static_cast<std::int64_t>(std::size(elements))}) {}

  // The same view, of memory on another device than the CPU.
  [[nodiscard]] View on(sylvite_device device) const {
    View moved = *this;
    moved.device_ = device;
    return moved;
  }

  // For the C API. The result points into this view.
  [[nodiscard]] sylvite_tensor tensor() const {
    return {data_,  device_,        static_cast<std::int32_t>(shape_.size()),
            dtype_, shape_.begin(), strides_ ? strides_->begin() : nullptr,
            0};
  }

 private:
  friend class detail::Argument;

  void* data_;
  bool is_const_;
  sylvite_device device_ = {SYLVITE_DEVICE_CPU, 0};
  sylvite_dtype dtype_;
  Dims shape_;
  std::optional<Dims> strides_;
};

namespace detail {

inline void check(sylvite_status status) {
  if (status != SYLVITE_OK) throw Error(status, sylvite_last_error());
}

// A view, or its absence, as an argument of the C API.
class Argument {
 public:
  // An output is given with its name.
  explicit Argument(const View& view, const char* output = nullptr) : tensor_(view.tensor()) {
    if (output != nullptr && view.is_const_) {
      throw Error(SYLVITE_INVALID_ARGUMENT, std::string(output) + " is const, but is written to");
    }
  }
  explicit Argument(const std::optional<View>& view, const char* output = nullptr) {
    if (view) *this = Argument(*view, output);
  }
  operator const sylvite_tensor*() const { return tensor_ ? &*tensor_ : nullptr; }

 private:
  std::optional<sylvite_tensor> tensor_;
};

}  // namespace detail

class Context {
 public:
  // `options.struct_size` is filled in.
  explicit Context(sylvite_context_options options = {}) {
    options.struct_size = sizeof options;
    sylvite_context* context = nullptr;
    detail::check(sylvite_context_create(&options, &context));
    context_.reset(context);
  }

  void set_stream(void* stream) { detail::check(sylvite_context_set_stream(*this, stream)); }
  void synchronize() { detail::check(sylvite_context_synchronize(*this)); }
  [[nodiscard]] std::string last_kernel() const { return sylvite_context_last_kernel(*this); }
  operator sylvite_context*() const { return context_.get(); }

 private:
  std::unique_ptr<sylvite_context, void (*)(sylvite_context*)> context_{nullptr,
                                                                        sylvite_context_destroy};
};

inline void release_scratch(sylvite_context* context = nullptr) {
  detail::check(sylvite_context_release_scratch(context));
}

enum class BagMode : std::int32_t {
  sum = SYLVITE_BAG_SUM,
  mean = SYLVITE_BAG_MEAN,
  max = SYLVITE_BAG_MAX
};

enum class TableFormat : std::int32_t {
  floats = SYLVITE_TABLE_FLOAT,
  rowwise_8bit = SYLVITE_TABLE_ROWWISE_8BIT,
  rowwise_4bit = SYLVITE_TABLE_ROWWISE_4BIT
};

struct EmbeddingBagOptions {
  BagMode mode = BagMode::sum;
  bool include_last_offset = false;
  std::optional<std::int64_t> padding_idx{};
  std::optional<View> per_sample_weights{};
  std::optional<View> offset2bag{};
  std::optional<View> bag_size{};
  std::optional<View> max_indices{};
  std::int64_t total_rows = 0;
  std::int64_t first_row = 0;
  TableFormat table_format = TableFormat::floats;
  bool scale_grad_by_freq = false;
};

struct EmbeddingBagGradients {
  std::optional<View> weight{};
  std::optional<View> sparse_rows{};
  std::optional<View> sparse_values{};
  std::optional<View> sparse_count{};
  std::optional<View> per_sample_weights{};
};

struct BagLookup {
  View weight;
  View indices;
  std::optional<View> offsets{};
  EmbeddingBagOptions options{};
};

struct EmbeddingRenormOptions {
  std::int64_t total_rows = 0;
  std::int64_t first_row = 0;
};

struct LogcumsumexpOptions {
  bool reverse = false;
  bool exclusive = false;
};

struct MatmulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
  bool allow_tf32 = false;
};

namespace detail {

// One table's arguments for the C API. They point into this object, and into the given views.
class Lookup {
 public:
  Lookup(const View& weight, const View& indices, const std::optional<View>& offsets,
         const EmbeddingBagOptions& options, bool forward = true)
      : weight_(weight),
        indices_(indices),
        offsets_(offsets),
        per_sample_weights_(options.per_sample_weights),
        offset2bag_(options.offset2bag, forward ? "offset2bag" : nullptr),
        bag_size_(options.bag_size, forward ? "bag_size" : nullptr),
        max_indices_(options.max_indices, forward ? "max_indices" : nullptr),
        options_{sizeof options_,
                 static_cast<std::int32_t>(options.mode),
                 options.include_last_offset,
                 options.padding_idx.has_value(),
                 options.padding_idx.value_or(0),
                 per_sample_weights_,
                 offset2bag_,
                 bag_size_,
                 max_indices_,
                 options.total_rows,
                 options.first_row,
                 static_cast<std::int32_t>(options.table_format),
                 options.scale_grad_by_freq} {}
  Lookup(const Lookup&) = delete;
  Lookup& operator=(const Lookup&) = delete;

  [[nodiscard]] sylvite_bag_lookup plain() const {
    return {weight_, indices_, offsets_, &options_};
  }

 private:
  Argument weight_, indices_, offsets_, per_sample_weights_, offset2bag_, bag_size_, max_indices_;
  sylvite_embedding_bag_options options_;
};

inline sylvite_logcumsumexp_options plain(const LogcumsumexpOptions& options) {
  return {sizeof(sylvite_logcumsumexp_options), options.reverse, options.exclusive};
}

inline sylvite_matmul_options plain(const MatmulOptions& options) {
  return {sizeof(sylvite_matmul_options), options.transpose_a, options.transpose_b,
          options.allow_tf32};
}

}  // namespace detail

// `offsets` is std::nullopt for 2-D indices.
inline void embedding_bag(const View& weight, const View& indices,
                          const std::optional<View>& offsets, const View& out,
                          const EmbeddingBagOptions& options = {},
                          sylvite_context* context = nullptr) {
  const detail::Lookup lookup(weight, indices, offsets, options);
  const sylvite_bag_lookup plain = lookup.plain();
  detail::check(sylvite_embedding_bag(context, plain.weight, plain.indices, plain.offsets,
                                      detail::Argument(out, "out"), plain.options));
}

inline void embedding_bag_backward(const View& grad_out, const View& weight, const View& indices,
                                   const std::optional<View>& offsets,
                                   const EmbeddingBagGradients& gradients,
                                   const EmbeddingBagOptions& options = {},
                                   sylvite_context* context = nullptr) {
  using detail::Argument;
  const detail::Lookup lookup(weight, indices, offsets, options, /*forward=*/false);
  const sylvite_bag_lookup plain = lookup.plain();
  const Argument dense(gradients.weight, "gradients.weight");
  const Argument rows(gradients.sparse_rows, "gradients.sparse_rows");
  const Argument values(gradients.sparse_values, "gradients.sparse_values");
  const Argument count(gradients.sparse_count, "gradients.sparse_count");
  const Argument weights(gradients.per_sample_weights, "gradients.per_sample_weights");
  const sylvite_embedding_bag_gradients wanted = {sizeof wanted, dense, rows,
                                                  values,        count, weights};
  detail::check(sylvite_embedding_bag_backward(context, Argument(grad_out), plain.weight,
                                               plain.indices, plain.offsets, &wanted,
                                               plain.options));
}

inline void embedding_bag_tables(const std::vector<BagLookup>& lookups, const View& out,
                                 sylvite_context* context = nullptr) {
  std::vector<std::optional<detail::Lookup>> held(lookups.size());
  std::vector<sylvite_bag_lookup> plain(lookups.size());
  for (std::size_t i = 0; i < lookups.size(); ++i) {
    const auto& [weight, indices, offsets, options] = lookups[i];
    plain[i] = held[i].emplace(weight, indices, offsets, options).plain();
  }
  detail::check(sylvite_embedding_bag_tables(context, plain.data(),
                                             static_cast<std::int64_t>(plain.size()),
                                             detail::Argument(out, "out"), nullptr));
}

inline void use_huge_pages(const View& table) {
  detail::check(sylvite_use_huge_pages(detail::Argument(table)));
}

inline void embedding_renorm(const View& weight, const View& indices, double max_norm,
                             double norm_type, const EmbeddingRenormOptions& options = {},
                             sylvite_context* context = nullptr) {
  using detail::Argument;
  const sylvite_embedding_renorm_options plain = {sizeof plain, options.total_rows,
                                                  options.first_row};
  detail::check(sylvite_embedding_renorm(context, Argument(weight, "weight"), Argument(indices),
                                         max_norm, norm_type, &plain));
}

inline void pack_table(const View& weight, TableFormat format, const View& packed,
                       sylvite_context* context = nullptr) {
  using detail::Argument;
  detail::check(sylvite_pack_table(context, Argument(weight), static_cast<std::int32_t>(format),
                                   Argument(packed, "packed"), nullptr));
}

inline void unpack_table(const View& packed, TableFormat format, const View& weight,
                         sylvite_context* context = nullptr) {
  using detail::Argument;
  detail::check(sylvite_unpack_table(context, Argument(packed), static_cast<std::int32_t>(format),
                                     Argument(weight, "weight"), nullptr));
}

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

}  // namespace sylvite

#endif  // SYLVITE_SYLVITE_HPP_
