// A C++17 program written against release 0.1, which uses every name in sylvite.hpp. It must keep
// compiling and passing as it stands: never edit it.
#include <sylvite/sylvite.hpp>

#include <cmath>
#include <cstdio>
#include <cstdlib>

enum class OwnFloat : std::uint32_t {};
template <>
inline constexpr sylvite_dtype sylvite::dtype_of<OwnFloat> = sylvite::dtype_of<float>;

namespace {

using Floats = std::vector<float>;
using Integers = std::vector<std::int64_t>;
using sylvite::View;

void check(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::printf("Line %d fails.\n", line);
  std::exit(1);
}

const Floats kTable = {1, 2, 10, 20, 100, 200};
const std::vector<int> kRows = {0, 2, 1, 2};
const View kWeight(kTable, {3, 2});
const View kIndices(kRows, {2, 2});

void bags(sylvite::Context& context) {
  Floats out(4);
  Integers owners(4), sizes(2), winners(4);
  const Floats factors = {2, 4, 9, 1};
  const Integers offsets = {0, 3, 4};
  sylvite::EmbeddingBagOptions mean;
  mean.mode = sylvite::BagMode::mean;
  mean.include_last_offset = true;
  mean.padding_idx = -2;
  mean.per_sample_weights = factors;
  mean.offset2bag = owners;
  mean.bag_size = sizes;
  sylvite::embedding_bag(kWeight, kRows, offsets, {out, {2, 2}}, mean, context);
  check(out == Floats{201, 402, 100, 200} && owners[3] == 1 && sizes == Integers{2, 1});

  sylvite::BagLookup window = {{kTable.data() + 2, {2, 2}}, kIndices};
  window.options.mode = sylvite::BagMode::max;
  window.options.max_indices = View(winners, {2, 2});
  window.options.total_rows = 3;
  window.options.first_row = 1;
  check(window.weight.tensor().ndim == window.indices.tensor().ndim && !window.offsets);
  out.resize(8);
  sylvite::embedding_bag_tables({{kWeight, kIndices}, window}, {out, {2, 4}}, context);
  check(out == Floats{101, 202, 100, 200, 110, 220, 100, 200} && winners == Integers(4, 2));
}

void training(sylvite::Context& context) {
  const Floats grad_out = {1, 2, 3, 4};
  Floats dense(6), values(6), dots(4);
  Integers rows(3);
  std::int64_t count = 0;
  sylvite::EmbeddingBagGradients gradients;
  gradients.weight = View(dense, {3, 2});
  gradients.sparse_rows = rows;
  gradients.sparse_values = View(values, {3, 2});
  gradients.sparse_count = View(&count, {});
  gradients.per_sample_weights = View(dots, {2, 2});
  sylvite::EmbeddingBagOptions options = {sylvite::BagMode::sum};
  options.table_format = sylvite::TableFormat::floats;
  options.scale_grad_by_freq = true;
  sylvite::embedding_bag_backward({grad_out, {2, 2}}, kWeight, kIndices, std::nullopt, gradients,
                                  options, context);
  check(dense == Floats{1, 2, 3, 4, 2, 3} && values == dense && count == 3 && dots[3] == 1100);

  Floats row = {3, 4};
  const sylvite::EmbeddingRenormOptions last = {3, 2};
  sylvite::embedding_renorm({row, {1, 2}}, kIndices, 1, 2, last, context);
  check(std::abs(row[0] - 0.6) < 1e-6 && last.total_rows > last.first_row);

  std::vector<std::uint8_t> packed(10);
  const Floats exact = {0, 15};
  sylvite::pack_table({exact, {1, 2}}, sylvite::TableFormat::rowwise_8bit, {packed, {1, 10}});
  check(packed[1] == 255);
  const View four_bits(packed.data(), {1, 5});
  sylvite::pack_table({exact, {1, 2}}, sylvite::TableFormat::rowwise_4bit, four_bits, context);
  sylvite::unpack_table(four_bits, sylvite::TableFormat::rowwise_4bit, {row, {1, 2}}, context);
  check(row == exact);
}

void scans_and_products(sylvite::Context& context) {
  const Floats zeros(3);
  Floats out(3);
  sylvite::LogcumsumexpOptions scan;
  scan.reverse = scan.exclusive = true;
  sylvite::logcumsumexp(zeros, -1, out, scan, context);
  check(out[1] == 0 && out[2] == -INFINITY);
  sylvite::logcumsumexp_backward({kTable.data(), {3}}, zeros, 0, out, scan, context);
  check(std::abs(out[2] - 2.5) < 1e-6);

  const View a(kTable.data(), {2, 1}), b(kTable.data() + 4, {1, 2}, {0, -2});
  sylvite::MatmulOptions product;
  product.transpose_a = product.transpose_b = product.allow_tf32 = true;
  sylvite::matmul(a, b, {out.data(), {1, 1}}, product, context);
  check(out[0] == 120);
  sylvite::matmul_backward({kTable.data() + 1, {1, 1}}, a, b, View(out.data(), {2, 1}),
                           std::nullopt, product, context);
  check(out[0] == 200 && out[1] == 20);
}

void views() {
  const auto bits_of = [](auto element) { return View(&element, {}).tensor().dtype.bits; };
  check(bits_of(sylvite::Float16{}) == 16 && bits_of(sylvite::BFloat16{}) == 16 &&
        bits_of(std::complex<double>()) == 128 && bits_of(OwnFloat{}) == 32);
  check(kWeight.on({SYLVITE_DEVICE_CUDA, 1}).tensor().device.id == 1);
  const sylvite::Dims reported = sylvite_shape{2, {}, {5, 7}}, listed = Integers{5, 7};
  check(reported.size() == 2 && *reported.begin() == 5 && listed.end()[-1] == 7);
}

}  // namespace

int main() {
  sylvite_context_options options = {};
  options.threads = 2;
  sylvite::Context context(options);
  context.set_stream(nullptr);
  bags(context);
  training(context);
  scans_and_products(context);
  context.synchronize();
  check(!context.last_kernel().empty());
  views();
  try {
    Floats out(1);
    sylvite::matmul(kWeight, kWeight, out);
  } catch (const sylvite::Error& error) {
    const std::runtime_error& base = error;
    return error.status() == SYLVITE_INVALID_ARGUMENT && *base.what() != '\0' ? 0 : 1;
  }
  return 1;
}
