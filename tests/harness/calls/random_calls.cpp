#include "support/random_calls.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/bags.h"
#include "support/embedding_bag_backward_tester.h"
#include "support/embedding_bag_tables_tester.h"
#include "support/embedding_renorm_tester.h"
#include "support/logcumsumexp_tester.h"
#include "support/matmul_tester.h"
#include "support/quantised_table_tester.h"

namespace sylvite_test {

using testing::AssertionResult;

RandomCall::RandomCall(Context context, Random& random, double spoil_rate, bool far_strides)
    : context_(std::move(context)),
      random_(random),
      mischief_(random, spoil_rate, far_strides),
      of_integers_(random.chance(0.5)) {}

AssertionResult RandomCall::any_operator() {
  using C = RandomCall;
  return (this->*random_.pick(std::array{&C::lookup, &C::tables, &C::bag_gradients, &C::renorm,
                                         &C::pack, &C::unpack, &C::scan, &C::complex_scan,
                                         &C::scan_gradient, &C::product, &C::int8_product,
                                         &C::product_gradient}))();
}

AssertionResult RandomCall::judge(OperatorTester& tester) const {
  return mischief_.has_struck() ? tester.matches_reference_or_refuses()
                                : tester.matches_reference();
}

AssertionResult RandomCall::judge_in_any_output(OperatorTester& tester, Dtype dtype) {
  return judge(tester.into(mischief_.output(dtype, tester.inferred_shape())));
}

// Now and then it has many more dimensions, all short.
Shape RandomCall::any_shape(std::int64_t elements, std::int64_t least_rank,
                            std::int64_t most_rank) {
  if (random_.chance(0.9)) return random_.shape_within(elements, random_.integer(least_rank, 4));
  Shape shape(random_.integer(0, most_rank));
  for (std::int64_t& size : shape) {
    size = std::min(random_.integer(1, 3), elements);
    elements /= size;
  }
  return shape;
}

Tensor RandomCall::sometimes_special(const Tensor& tensor) {
  return random_.chance(0.15) ? random_.with_special_values(tensor) : tensor;
}

Tensor RandomCall::operand(Dtype dtype, const Shape& shape) {
  const Tensor tensor = mischief_.input(dtype, shape);
  if (tensor.dtype() == i8) return random_.integers(tensor, -128, 127);
  return sometimes_special(of_integers_ ? random_.small_integers(tensor) : random_.reals(tensor));
}

// ---- Bags and tables ----

constexpr std::int64_t kMostRaggedBags = 60;

Tensor RandomCall::indices_below(std::int64_t rows, const Shape& shape) {
  const Tensor indices = mischief_.input(random_.pick(kIndexTypes), shape);
  return mischief_.entries(random_.integers(indices, 0, rows - 1));
}

Tensor RandomCall::packed_table(const Shape& shape, std::int32_t format) {
  Tensor packed = mischief_.distinct(u8, {shape[0], packed_width(format, shape[1])});
  const bool is_table = packed.dtype() == u8 && packed.shape().size() == 2 &&
                        packed.shape()[1] >= packed_width(format, 0);
  return is_table ? packed_integers(random_, packed, format) : packed.fill(0);
}

// With the last offset included, there are entries left over.
void RandomCall::choose_entries(EmbeddingBagArguments& lookup, std::int64_t rows,
                                std::int64_t bags) {
  lookup.include_last_offset = random_.chance(0.5);
  if (bags > kMostRaggedBags || random_.chance(0.3)) {
    lookup.indices = indices_below(rows, {bags, random_.size(5000 / (bags + 1) + 1)});
    return;
  }
  std::vector<std::int64_t> lengths(bags + (lookup.include_last_offset ? 1 : 0));
  for (std::int64_t& length : lengths) length = random_.size(random_.chance(0.02) ? 12000 : 40);
  Bags ragged(lengths);
  lookup.indices = indices_below(rows, {ragged.entries});
  Tensor offsets = mischief_.distinct(random_.pick(kIndexTypes), {std::ssize(lengths)});
  ragged.starts.resize(offsets.part_count(), static_cast<double>(ragged.entries));
  if (!mischief_.strikes()) lookup.offsets = mischief_.entries(offsets.assign(ragged.starts));
}

// The table is now and then quantised, if its values are to be f32.
EmbeddingBagArguments RandomCall::any_lookup(Dtype dtype, std::int64_t bags,
                                             double chance_of_codes) {
  const Shape shape = table_shape();
  const bool quantised = dtype == f32 && random_.chance(chance_of_codes);
  const std::int32_t format = quantised ? random_.pick(kQuantisedFormats) : SYLVITE_TABLE_FLOAT;
  EmbeddingBagArguments lookup = {quantised ? packed_table(shape, format) : operand(dtype, shape),
                                  {i64, {0}}};
  lookup.table_format = static_cast<std::int32_t>(mischief_.number(format));

  std::int64_t rows = shape[0];
  if (random_.chance(0.15)) {
    const std::int64_t first = random_.size(50);
    rows += first + random_.size(50);
    lookup.first_row = mischief_.number(first);
    lookup.total_rows = mischief_.number(rows);
  }
  choose_entries(lookup, rows, bags);
  lookup.mode = static_cast<std::int32_t>(mischief_.number(random_.pick(kBagModes)));
  if (random_.chance(0.4)) lookup.padding_idx = mischief_.number(random_.integer(-rows, rows - 1));
  if ((lookup.mode != SYLVITE_BAG_MAX || mischief_.strikes()) && random_.chance(0.5)) {
    lookup.per_sample_weights = operand(random_.chance(0.5) ? dtype : f32, lookup.indices.shape());
  }
  return lookup;
}

EmbeddingBagTester RandomCall::with_any_optional_outputs(const EmbeddingBagArguments& lookup) {
  EmbeddingBagTester tester(context_, lookup);
  const Shape out = tester.inferred_shape();
  if (out.empty()) return tester;
  if (random_.chance(0.3)) tester.offset2bag(mischief_.output(i64, lookup.indices.shape()));
  if (random_.chance(0.3)) tester.bag_size(mischief_.output(i64, {out[0]}));
  if ((lookup.mode == SYLVITE_BAG_MAX || mischief_.strikes()) && random_.chance(0.5)) {
    tester.max_indices(mischief_.output(i64, out));
  }
  return tester;
}

std::int64_t RandomCall::bag_count() {
  return random_.size(random_.chance(0.15) ? 5000 : kMostRaggedBags);
}

AssertionResult RandomCall::lookup() {
  const Dtype dtype = random_.pick(kFloatTypes);
  auto tester = with_any_optional_outputs(any_lookup(dtype, bag_count(), 0.4));
  return judge_in_any_output(tester, same_or_wide(dtype));
}

AssertionResult RandomCall::tables() {
  const Dtype first = random_.pick(kFloatTypes);
  const bool mixed = first != f64 && random_.chance(0.5);
  const std::int64_t bags = random_.size(20);
  std::vector<EmbeddingBagTester> lookups;
  for (std::int64_t left = mischief_.strikes() ? 0 : random_.integer(1, 5); left > 0; --left) {
    const Dtype dtype = mixed ? random_.pick(std::array{f16, bf16, f32}) : first;
    lookups.push_back(with_any_optional_outputs(any_lookup(dtype, bags, 0.4)));
  }
  BagTablesTester tester(context_, lookups);
  return judge_in_any_output(tester, mixed ? f32 : same_or_wide(first));
}

AssertionResult RandomCall::bag_gradients() {
  const Dtype dtype = random_.pick(kFloatTypes);
  EmbeddingBagArguments forward = any_lookup(dtype, bag_count(), 0);
  EmbeddingBagTester forward_call({}, forward);
  const Tensor grad_out = operand(same_or_wide(dtype), forward_call.inferred_shape());
  forward.scale_grad_by_freq =
      (forward.mode != SYLVITE_BAG_MAX || mischief_.strikes()) && random_.chance(0.3);
  const Layout layout = random_.pick(kLayouts);

  BagBackwardTester tester(context_, grad_out, forward);
  if (!mischief_.has_struck() || forward_call.run().status == SYLVITE_OK) {
    tester.after_forward(layout);
  } else if (forward.mode == SYLVITE_BAG_MAX) {
    tester.max_indices(Tensor(i64, grad_out.shape()).fill(-1));
  }
  if (random_.chance(0.4)) tester.sparse(layout);
  if (random_.chance(0.4)) tester.with_every_gradient(layout, same_or_wide(dtype));
  return judge_in_any_output(tester, same_or_wide(dtype));
}

AssertionResult RandomCall::renorm() {
  const Shape shape = table_shape();
  const Tensor weight = mischief_.distinct(random_.pick(kFloatTypes), shape);
  sometimes_special(random_.reals(weight, -9, 9));
  const std::int64_t first = random_.chance(0.2) ? random_.size(50) : 0;
  const Tensor indices =
      indices_below(first + shape[0], random_.shape_within(300, random_.integer(1, 2)));
  const double max_norm = mischief_.real(std::exp(random_.real(-3, 6)));
  RenormTester tester(context_, weight, indices, max_norm,
                      mischief_.real(random_.pick({0.5, 1, 1.7, 2, 3, kInf})));
  if (first > 0) {
    const std::int64_t total = mischief_.number(first + shape[0]);
    tester.window(mischief_.number(first), total);
  }
  return judge(tester);
}

AssertionResult RandomCall::pack() {
  const std::int32_t format = random_.pick(kQuantisedFormats);
  Shape shape = table_shape();
  if (format == k4Bit) shape[1] -= shape[1] % 2;
  const double centre = random_.pick({0, 0, 1, -300});
  const double spread = random_.pick({0, 1e-6, 1, 1, 20000});
  const Tensor weight = mischief_.input(random_.pick(std::array{f16, bf16, f32}), shape);
  random_.reals(weight, centre - spread, centre + spread);
  if (mischief_.strikes()) random_.with_special_values(weight);
  PackTableTester tester(context_, weight, static_cast<std::int32_t>(mischief_.number(format)));
  return judge_in_any_output(tester, u8);
}

AssertionResult RandomCall::unpack() {
  const std::int32_t format = random_.pick(kQuantisedFormats);
  const Tensor packed = packed_table(table_shape(), format);
  UnpackTableTester tester(context_, packed, static_cast<std::int32_t>(mischief_.number(format)));
  return judge_in_any_output(tester, f32);
}

// ---- Scans ----

std::int64_t RandomCall::any_dim(const Shape& shape) {
  const std::int64_t dims = std::max<std::int64_t>(std::ssize(shape), 1);
  return mischief_.number(random_.integer(-dims, dims - 1));
}

AssertionResult RandomCall::scan_of(Dtype dtype, std::int64_t elements) {
  const Shape shape = any_shape(elements * (random_.chance(0.05) ? 20 : 1), 1, SYLVITE_MAX_RANK);
  const bool in_place = random_.chance(0.25);
  const double centre = random_.pick({0, 0, -5, -12, 90, -800, 20000});
  const double spread = random_.pick({0, 0.01, 1, 5, 30, 200, 30000});
  const Tensor input = in_place ? mischief_.distinct(dtype, shape) : mischief_.input(dtype, shape);
  sometimes_special(random_.reals(input, centre - spread, centre + spread));

  LogcumsumexpTester tester(context_, input, any_dim(shape));
  tester.reverse(random_.chance(0.5)).exclusive(random_.chance(0.5));
  return in_place ? judge(tester.in_place()) : judge_in_any_output(tester, dtype);
}

AssertionResult RandomCall::scan_gradient() {
  const Dtype dtype = random_.pick(kFloatTypes);
  const Shape shape = any_shape(random_.chance(0.05) ? 60000 : 5000, 1, SYLVITE_MAX_RANK);
  const double spread = random_.pick({0, 1, 10, 200, 30000});
  const Tensor input =
      sometimes_special(random_.reals(mischief_.input(dtype, shape), -spread, spread));
  const Tensor grad_out = random_.reals(mischief_.input(dtype, shape));
  LogcumsumexpTester tester(context_, input, any_dim(shape), grad_out);
  tester.reverse(random_.chance(0.5)).exclusive(random_.chance(0.5));
  return judge_in_any_output(tester, dtype);
}

// ---- Products ----

// A tail of the batch, with some sizes shrunk to 1, and then the matrix.
Shape RandomCall::broadcastable(const Shape& batch, std::int64_t rows, std::int64_t columns,
                                bool transpose) {
  Shape shape(batch.begin() + (random_.chance(0.3) ? random_.integer(0, std::ssize(batch)) : 0),
              batch.end());
  for (std::int64_t& size : shape) {
    if (random_.chance(0.3)) size = 1;
  }
  if (transpose) std::swap(rows, columns);
  shape.insert(shape.end(), {rows, columns});
  return shape;
}

AssertionResult RandomCall::product_of(Dtype dtype, bool gradient) {
  const Shape batch = any_shape(24, 0, SYLVITE_MAX_RANK - 2);
  const std::int64_t most = batch.empty() ? 300 : 80;
  const std::int64_t m = random_.size(most);
  const std::int64_t n = random_.size(most);
  const std::int64_t k = random_.size(random_.chance(0.1) ? 2500 : most);
  const bool transpose_a = random_.chance(0.5);
  const bool transpose_b = random_.chance(0.5);
  const Tensor a =
      operand(dtype, random_.chance(0.1) ? Shape{k} : broadcastable(batch, m, k, transpose_a));
  const Tensor b =
      operand(dtype, random_.chance(0.1) ? Shape{k} : broadcastable(batch, k, n, transpose_b));

  MatmulTester tester(context_, a, b);
  tester.transpose_a(transpose_a).transpose_b(transpose_b);
  if (gradient) {
    const Tensor grad_out = operand(dtype, tester.inferred_shape());
    tester.gradient_of(random_.chance(0.5) ? &MatmulArguments::a : &MatmulArguments::b, grad_out);
  }
  return judge_in_any_output(tester, dtype == i8 ? i32 : same_or_wide(dtype));
}

}  // namespace sylvite_test
