#include "support/wild_calls.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <list>
#include <optional>

#include "support/backend.h"
#include "support/mischief.h"
#include "support/outcome.h"

namespace sylvite_test {
namespace {

using View = const sylvite_tensor*;

struct Answers {
  Outcome of_shape_function;
  sylvite_shape reported;
  View out;
  Outcome of_operator;
};

class WildCall {
 public:
  explicit WildCall(Random& random) : random_(random), mischief_(random, 0.015) {}

  Answers any_operator() {
    using C = WildCall;
    return (this->*random_.pick(std::array{&C::lookup, &C::tables, &C::bag_gradient, &C::renorm,
                                           &C::conversion, &C::scan, &C::product}))();
  }

  [[nodiscard]] std::string describe() const {
    std::string text;
    for (const Held& each : held_) text += "\n  " + to_string(each.sizes) + to_string(each.strides);
    return text;
  }

 private:
  struct Held {
    Shape sizes;
    Strides strides;
    std::optional<Tensor> memory;
    sylvite_tensor view;
  };

  // Sizes that overflow when they meet, among zeros and ones.
  std::int64_t size() {
    return mischief_.number(
        random_.pick(Shape{0, 1, 1, 2, 2, 3, 8, 1 << 16, 1 << 28, INT32_MAX - 4096, INT32_MAX}));
  }

  Shape sizes(std::int64_t most_rank) {
    Shape shape(std::min(random_.size(most_rank), most_rank));
    std::ranges::generate(shape, [&] { return size(); });
    return shape;
  }

  template <class Field>
  void spoil(Field& field) {
    field = static_cast<Field>(mischief_.number(static_cast<std::int64_t>(field)));
  }

  // Zeros, fenced, if it is small.
  void place(Held& held, Dtype dtype) {
    double count = 1;
    double span = 0;
    for (std::size_t d = 0; d < held.sizes.size(); ++d) {
      count *= held.sizes[d] < 0 ? kInf : static_cast<double>(held.sizes[d]);
      span += std::abs(static_cast<double>(held.strides[d]) * (held.sizes[d] - 1.0));
    }
    sylvite_tensor& view = held.view;
    if (count == 0) return;
    if (count <= 4096 && span <= 65536 && !mischief_.has_struck()) {
      const sylvite_tensor real =
          held.memory.emplace(Tensor::strided(dtype, held.sizes, held.strides)).fill(0).view();
      view.data = real.data;
      view.byte_offset = real.byte_offset;
      return;
    }
    view.device = cuda(0);
    view.data =
        reinterpret_cast<void*>(awkward_integer(random_) & (random_.chance(0.9) ? ~15 : ~0));
    spoil(view.byte_offset);
  }

  View tensor(Dtype dtype, const Shape& shape) {
    if (mischief_.strikes()) return nullptr;
    Held& held = held_.emplace_back(Held{shape, strides_for(shape, random_.pick(kLayouts))});
    for (std::int64_t& stride : held.strides) {
      if (random_.chance(0.1)) stride = random_.chance(0.5) ? 0 : awkward_integer(random_);
    }
    for (std::int64_t& size : held.sizes) spoil(size);
    sylvite_tensor& view = held.view = {.ndim = static_cast<std::int32_t>(shape.size()),
                                        .dtype = to_api(dtype),
                                        .shape = held.sizes.data(),
                                        .strides = held.strides.data()};
    spoil(view.dtype.code);
    spoil(view.dtype.bits);
    spoil(view.dtype.lanes);
    place(held, dtype);
    if (mischief_.strikes()) {
      view.ndim = random_.pick(std::array{INT32_MIN, -1, SYLVITE_MAX_RANK + 1, INT32_MAX});
    }
    if (mischief_.strikes()) view.shape = nullptr;
    if (mischief_.strikes()) view.data = nullptr;
    if (mischief_.strikes()) view.device = {random_.pick(std::array{-1, 2, 7, 13}), -1};
    if (!held.memory && random_.chance(0.3)) view.strides = nullptr;
    return &view;
  }

  View tensor_like(const sylvite_shape& reported, Dtype dtype) {
    return tensor(dtype, sizes_of(reported));
  }

  // Never claims more bytes than there are, unless it is more than any struct has.
  template <class Options>
  Options sized(Options options) {
    options.struct_size = sizeof options;
    if (mischief_.strikes()) {
      options.struct_size = random_.chance(0.8) ? random_.integer(0, sizeof options) : SIZE_MAX;
    }
    return options;
  }

  bool flag() { return random_.chance(0.5); }

  sylvite_bag_lookup any_lookup(std::int64_t bags) {
    const std::int64_t rows = size();
    const bool ragged = flag();
    const Shape entries = ragged ? Shape{size()} : Shape{bags, size()};
    sylvite_embedding_bag_options& options =
        bag_options_.emplace_back(sized(sylvite_embedding_bag_options{
            .mode = static_cast<std::int32_t>(random_.integer(0, 2)),
            .include_last_offset = flag(),
            .has_padding_idx = flag(),
            .padding_idx = mischief_.number(-1),
            .per_sample_weights = random_.chance(0.2) ? tensor(f32, entries) : nullptr,
            .offset2bag = random_.chance(0.1) ? tensor(i64, entries) : nullptr,
            .total_rows = random_.chance(0.2) ? size() : 0,
            .first_row = mischief_.number(0),
            .table_format =
                static_cast<std::int32_t>(random_.chance(0.2) ? random_.integer(1, 2) : 0)}));
    spoil(options.mode);
    return {tensor(options.table_format != 0 ? u8 : f32, {rows, size()}), tensor(i64, entries),
            ragged ? tensor(i32, {bags}) : nullptr, &options};
  }

  Answers lookup() {
    const auto [weight, indices, offsets, options] = any_lookup(size());
    sylvite_embedding_bag_shapes shapes = {sizeof shapes};
    const Outcome inferred =
        sylvite_embedding_bag_shape(weight, indices, offsets, &shapes, options);
    const View out = tensor_like(shapes.out, f32);
    return {inferred, shapes.out, out,
            sylvite_embedding_bag(context_.get(), weight, indices, offsets, out, options)};
  }

  Answers tables() {
    const std::int64_t bags = size();
    const std::array lookups = {any_lookup(bags), any_lookup(bags)};
    const std::int64_t count = mischief_.strikes() ? random_.pick(Shape{-1, 0, INT64_MAX}) : 2;
    sylvite_shape shape = {};
    const Outcome inferred =
        sylvite_embedding_bag_tables_shape(lookups.data(), count, &shape, nullptr);
    const View out = tensor_like(shape, f32);
    return {inferred, shape, out,
            sylvite_embedding_bag_tables(context_.get(), lookups.data(), count, out, nullptr)};
  }

  Answers bag_gradient() {
    const auto [weight, indices, offsets, options] = any_lookup(size());
    sylvite_embedding_bag_shapes forward = {sizeof forward};
    sylvite_embedding_bag_shape(weight, indices, offsets, &forward, options);
    const View grad_out = tensor_like(forward.out, f32);
    if (options->mode == SYLVITE_BAG_MAX) {
      bag_options_.back().max_indices = tensor_like(forward.out, i64);
    }
    sylvite_embedding_bag_gradient_shapes shapes = {sizeof shapes};
    const Outcome inferred =
        sylvite_embedding_bag_backward_shape(grad_out, weight, indices, offsets, &shapes, options);

    sylvite_embedding_bag_gradients wanted = {sizeof wanted};
    const bool sparse = flag();
    const sylvite_shape& shape = sparse ? shapes.sparse_values : shapes.weight;
    const View out = (sparse ? wanted.sparse_values : wanted.weight) = tensor_like(shape, f32);
    if (sparse) {
      wanted.sparse_rows = tensor_like(shapes.sparse_rows, i64);
      wanted.sparse_count = tensor(i64, {});
    }
    if (flag()) wanted.per_sample_weights = tensor_like(shapes.per_sample_weights, f32);
    return {inferred, shape, out,
            sylvite_embedding_bag_backward(context_.get(), grad_out, weight, indices, offsets,
                                           &wanted, options)};
  }

  Answers renorm() {
    const auto [weight, indices, offsets, window] = any_lookup(size());
    const auto options =
        sized(sylvite_embedding_renorm_options{0, window->total_rows, window->first_row});
    const double max_norm = mischief_.real(1);
    const double p = mischief_.real(2);
    sylvite_shape shape = {};
    const Outcome inferred =
        sylvite_embedding_renorm_shape(weight, indices, max_norm, p, &shape, &options);
    return {inferred, shape, weight,
            sylvite_embedding_renorm(context_.get(), weight, indices, max_norm, p, &options)};
  }

  Answers conversion() {
    const bool packs = flag();
    const auto format = static_cast<std::int32_t>(mischief_.number(random_.integer(1, 2)));
    const View table = tensor(packs ? f32 : u8, {size(), size()});
    sylvite_shape shape = {};
    const Outcome inferred = (packs ? sylvite_pack_table_shape : sylvite_unpack_table_shape)(
        table, format, &shape, nullptr);
    const View out = tensor_like(shape, packs ? u8 : f32);
    return {inferred, shape, out,
            (packs ? sylvite_pack_table : sylvite_unpack_table)(context_.get(), table, format, out,
                                                                nullptr)};
  }

  Answers scan() {
    const Dtype dtype = random_.pick(std::array{f16, f32, f64, c128});
    const Shape given = sizes(SYLVITE_MAX_RANK + 1);
    const View input = tensor(dtype, given);
    const std::int64_t dim = mischief_.number(random_.integer(-1, std::ssize(given)));
    const auto options = sized(sylvite_logcumsumexp_options{0, flag(), flag()});
    const View grad_out = flag() ? tensor(dtype, given) : nullptr;
    sylvite_shape shape = {};
    const Outcome inferred =
        grad_out ? sylvite_logcumsumexp_backward_shape(grad_out, input, dim, &shape, &options)
                 : sylvite_logcumsumexp_shape(input, dim, &shape, &options);
    const View out = tensor(dtype, given);
    return {inferred, shape, out,
            grad_out
                ? sylvite_logcumsumexp_backward(context_.get(), grad_out, input, dim, out, &options)
                : sylvite_logcumsumexp(context_.get(), input, dim, out, &options)};
  }

  Answers product() {
    const Dtype dtype = random_.pick(kFloatTypes);
    const Shape batch = sizes(SYLVITE_MAX_RANK - 1);
    const std::int64_t depth = size();
    const auto operand = [&](bool depth_is_last) {
      Shape shape = batch;
      for (std::int64_t& each : shape) each = flag() ? each : 1;
      shape.push_back(size());
      shape.insert(shape.end() - (depth_is_last ? 0 : 1), depth);
      return tensor(dtype, random_.chance(0.1) ? Shape{depth} : shape);
    };
    const auto options = sized(sylvite_matmul_options{0, flag(), flag()});
    const View a = operand(options.transpose_a == 0);
    const View b = operand(options.transpose_b != 0);
    sylvite_shape shape = {};
    Outcome inferred = sylvite_matmul_shape(a, b, &shape, &options);
    const View out = tensor_like(shape, dtype);
    if (flag()) return {inferred, shape, out, sylvite_matmul(context_.get(), a, b, out, &options)};

    inferred = sylvite_matmul_backward_shape(out, a, b, &shape, nullptr, &options);
    const View grad_a = tensor_like(shape, dtype);
    return {inferred, shape, grad_a,
            sylvite_matmul_backward(context_.get(), out, a, b, grad_a, nullptr, &options)};
  }

  // An empty tensor may still have two billion bags or rows, each of which takes scratch.
  static void* allocate_little(void* /*state*/, std::size_t bytes, std::size_t alignment) {
    return bytes > 1 << 24 ? nullptr : std::aligned_alloc(alignment, bytes);
  }

  Random& random_;
  Mischief mischief_;
  std::list<Held> held_;
  std::list<sylvite_embedding_bag_options> bag_options_;
  Context context_{kBest,
                   {.threads = 1,
                    .allocate = allocate_little,
                    .deallocate = [](void* /*state*/, void* memory) { std::free(memory); }}};
};

}  // namespace

testing::AssertionResult wild_call_agrees_with_its_shape_function(Random& random) {
  WildCall call(random);
  const auto [inferred, reported, out, outcome] = call.any_operator();
  const bool passed_checks = outcome.status == SYLVITE_OK ||
                             outcome.status == SYLVITE_OUT_OF_MEMORY ||
                             failed(outcome, SYLVITE_INVALID_ARGUMENT, {"the context is for"});
  const bool agrees = inferred.status == SYLVITE_OK &&
                      (out == nullptr || !passed_checks ||
                       sizes_of(reported) == Shape(out->shape, out->shape + out->ndim));
  if (outcome.status != SYLVITE_DEVICE_ERROR && (agrees || !passed_checks)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "the operator says \"" << outcome.message << "\", and the shape function \""
         << inferred.message << "\" and " << to_string(sizes_of(reported)) << call.describe();
}

}  // namespace sylvite_test
