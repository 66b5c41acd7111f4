// A part of sylvite.hpp: embedding_bag, its gradients, and the operators on its tables.
#ifndef SYLVITE_DETAIL_BAGS_HPP_
#define SYLVITE_DETAIL_BAGS_HPP_

#include <sylvite/sylvite.h>
#include <sylvite/detail/view.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sylvite {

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

struct EmbeddingBagShapes {
  TensorShape out, offset2bag, bag_size, max_indices;
};

struct EmbeddingBagGradientShapes {
  TensorShape weight, sparse_rows, sparse_values, sparse_count, per_sample_weights;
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

// The same for several tables.
class Lookups {
 public:
  Lookups(const std::vector<BagLookup>& lookups, bool writes) : held_(lookups.size()) {
    plain_.reserve(lookups.size());
    for (std::size_t i = 0; i < lookups.size(); ++i) {
      const auto& [weight, indices, offsets, options] = lookups[i];
      plain_.push_back(held_[i].emplace(weight, indices, offsets, options, writes).plain());
    }
  }

  [[nodiscard]] const sylvite_bag_lookup* data() const { return plain_.data(); }
  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(plain_.size()); }

 private:
  std::vector<std::optional<Lookup>> held_;
  std::vector<sylvite_bag_lookup> plain_;
};

// One table's gradients, likewise.
class Gradients {
 public:
  explicit Gradients(const EmbeddingBagGradients& gradients)
      : dense_(gradients.weight, "gradients.weight"),
        rows_(gradients.sparse_rows, "gradients.sparse_rows"),
        values_(gradients.sparse_values, "gradients.sparse_values"),
        count_(gradients.sparse_count, "gradients.sparse_count"),
        weights_(gradients.per_sample_weights, "gradients.per_sample_weights"),
        plain_{sizeof plain_, dense_, rows_, values_, count_, weights_} {}
  Gradients(const Gradients&) = delete;
  Gradients& operator=(const Gradients&) = delete;

  [[nodiscard]] const sylvite_embedding_bag_gradients* plain() const { return &plain_; }

 private:
  Argument dense_, rows_, values_, count_, weights_;
  sylvite_embedding_bag_gradients plain_;
};

inline EmbeddingBagGradientShapes owned(const sylvite_embedding_bag_gradient_shapes& shapes) {
  return {shapes.weight, shapes.sparse_rows, shapes.sparse_values, shapes.sparse_count,
          shapes.per_sample_weights};
}

inline sylvite_embedding_renorm_options plain(const EmbeddingRenormOptions& options) {
  return {sizeof(sylvite_embedding_renorm_options), options.total_rows, options.first_row};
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

inline EmbeddingBagShapes embedding_bag_shape(const View& weight, const View& indices,
                                              const std::optional<View>& offsets,
                                              const EmbeddingBagOptions& options = {}) {
  const detail::Lookup lookup(weight, indices, offsets, options, /*forward=*/false);
  const sylvite_bag_lookup plain = lookup.plain();
  sylvite_embedding_bag_shapes shapes{};
  shapes.struct_size = sizeof shapes;
  detail::check(sylvite_embedding_bag_shape(plain.weight, plain.indices, plain.offsets, &shapes,
                                            plain.options));
  return {shapes.out, shapes.offset2bag, shapes.bag_size, shapes.max_indices};
}

inline void embedding_bag_backward(const View& grad_out, const View& weight, const View& indices,
                                   const std::optional<View>& offsets,
                                   const EmbeddingBagGradients& gradients,
                                   const EmbeddingBagOptions& options = {},
                                   sylvite_context* context = nullptr) {
  using detail::Argument;
  const detail::Lookup lookup(weight, indices, offsets, options, /*forward=*/false);
  const sylvite_bag_lookup plain = lookup.plain();
  const detail::Gradients wanted(gradients);
  detail::check(sylvite_embedding_bag_backward(context, Argument(grad_out), plain.weight,
                                               plain.indices, plain.offsets, wanted.plain(),
                                               plain.options));
}

inline EmbeddingBagGradientShapes embedding_bag_backward_shape(
    const View& grad_out, const View& weight, const View& indices,
    const std::optional<View>& offsets, const EmbeddingBagOptions& options = {}) {
  const detail::Lookup lookup(weight, indices, offsets, options, /*forward=*/false);
  const sylvite_bag_lookup plain = lookup.plain();
  sylvite_embedding_bag_gradient_shapes shapes{};
  shapes.struct_size = sizeof shapes;
  detail::check(sylvite_embedding_bag_backward_shape(detail::Argument(grad_out), plain.weight,
                                                     plain.indices, plain.offsets, &shapes,
                                                     plain.options));
  return detail::owned(shapes);
}

inline void embedding_bag_tables(const std::vector<BagLookup>& lookups, const View& out,
                                 sylvite_context* context = nullptr) {
  const detail::Lookups plain(lookups, /*writes=*/true);
  detail::check(sylvite_embedding_bag_tables(context, plain.data(), plain.size(),
                                             detail::Argument(out, "out"), nullptr));
}

inline TensorShape embedding_bag_tables_shape(const std::vector<BagLookup>& lookups) {
  const detail::Lookups plain(lookups, /*writes=*/false);
  return detail::inferred([&](sylvite_shape* out) {
    return sylvite_embedding_bag_tables_shape(plain.data(), plain.size(), out, nullptr);
  });
}

inline void embedding_bag_tables_backward(const View& grad_out,
                                          const std::vector<BagLookup>& lookups,
                                          const std::vector<EmbeddingBagGradients>& gradients,
                                          sylvite_context* context = nullptr) {
  if (gradients.size() != lookups.size()) {
    throw Error(SYLVITE_INVALID_ARGUMENT,
                "embedding_bag_tables_backward: there are " + std::to_string(lookups.size()) +
                    " lookups, but gradients for " + std::to_string(gradients.size()));
  }
  const detail::Lookups plain(lookups, /*writes=*/false);
  std::vector<std::optional<detail::Gradients>> held(gradients.size());
  std::vector<const sylvite_embedding_bag_gradients*> wanted(gradients.size());
  for (std::size_t i = 0; i < held.size(); ++i) wanted[i] = held[i].emplace(gradients[i]).plain();
  detail::check(sylvite_embedding_bag_tables_backward(
      context, detail::Argument(grad_out), plain.data(), plain.size(), wanted.data(), nullptr));
}

inline std::vector<EmbeddingBagGradientShapes> embedding_bag_tables_backward_shape(
    const View& grad_out, const std::vector<BagLookup>& lookups) {
  const detail::Lookups plain(lookups, /*writes=*/false);
  std::vector<sylvite_embedding_bag_gradient_shapes> shapes(lookups.size());
  std::vector<sylvite_embedding_bag_gradient_shapes*> places(shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    places[i] = &shapes[i];
    places[i]->struct_size = sizeof shapes[i];
  }
  detail::check(sylvite_embedding_bag_tables_backward_shape(
      detail::Argument(grad_out), plain.data(), plain.size(), places.data(), nullptr));
  std::vector<EmbeddingBagGradientShapes> all;
  all.reserve(shapes.size());
  for (const auto& each : shapes) all.push_back(detail::owned(each));
  return all;
}

inline void use_huge_pages(const View& table) {
  detail::check(sylvite_use_huge_pages(detail::Argument(table)));
}

inline void embedding_renorm(const View& weight, const View& indices, double max_norm,
                             double norm_type, const EmbeddingRenormOptions& options = {},
                             sylvite_context* context = nullptr) {
  using detail::Argument;
  const sylvite_embedding_renorm_options plain = detail::plain(options);
  detail::check(sylvite_embedding_renorm(context, Argument(weight, "weight"), Argument(indices),
                                         max_norm, norm_type, &plain));
}

inline TensorShape embedding_renorm_shape(const View& weight, const View& indices, double max_norm,
                                          double norm_type,
                                          const EmbeddingRenormOptions& options = {}) {
  using detail::Argument;
  const sylvite_embedding_renorm_options plain = detail::plain(options);
  return detail::inferred([&](sylvite_shape* out) {
    return sylvite_embedding_renorm_shape(Argument(weight), Argument(indices), max_norm, norm_type,
                                          out, &plain);
  });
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

inline TensorShape pack_table_shape(const View& weight, TableFormat format) {
  return detail::inferred([&](sylvite_shape* out) {
    return sylvite_pack_table_shape(detail::Argument(weight), static_cast<std::int32_t>(format),
                                    out, nullptr);
  });
}

inline TensorShape unpack_table_shape(const View& packed, TableFormat format) {
  return detail::inferred([&](sylvite_shape* out) {
    return sylvite_unpack_table_shape(detail::Argument(packed), static_cast<std::int32_t>(format),
                                      out, nullptr);
  });
}

}  // namespace sylvite

#endif  // SYLVITE_DETAIL_BAGS_HPP_
