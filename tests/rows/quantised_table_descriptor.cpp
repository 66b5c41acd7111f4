// Enters pack_table and unpack_table in the shared suites and the fuzzer.
#include <gtest/gtest.h>

#include "harness/calls/descriptor.h"
#include "harness/calls/random_calls.h"
#include "rows/quantised_table_tester.h"
#include "rows/random_tables.h"

namespace sylvite_test {
namespace {

// 4-bit codes come in pairs.
std::vector<std::int32_t> formats_for(std::int64_t width) {
  return width % 2 == 0 ? std::vector{k8Bit, k4Bit} : std::vector{k8Bit};
}

Calls packing_examples(const Example& e) {
  Calls calls;
  if (e.dtype == f64) return calls;
  const Tensor weight = e.values({e.batch, e.width});
  for (const std::int32_t format : formats_for(e.width))
    add(calls, PackTableTester({}, weight, format));
  return calls;
}

AnyCall any_packing(RandomCall& any) {
  const std::int32_t format = any.random.pick(kQuantisedFormats);
  Shape shape = table_shape(any);
  if (format == k4Bit) shape[1] -= shape[1] % 2;
  const double centre = any.random.pick({0, 0, 1, -300});
  const double spread = any.random.pick({0, 1e-6, 1, 1, 20000});
  const Tensor weight = any.mischief.input(any.random.pick(std::array{f16, bf16, f32}), shape);
  any.random.reals(weight, centre - spread, centre + spread);
  if (any.mischief.strikes()) any.random.with_special_values(weight);
  PackTableTester tester({}, weight, static_cast<std::int32_t>(any.mischief.number(format)));
  return any.into_any_output(tester, u8);
}

Calls large_packing(Dtype dtype, Random& random) {
  if (dtype == f64) return {};
  return calls_of(PackTableTester({}, random.reals({dtype, {1000, 72}}), k8Bit));
}

Calls packing_a_nan() {
  return calls_of(PackTableTester({}, Tensor(f32, {2, 2}).assign({0, 1, 2, kNaN}), k8Bit));
}

const Registered kPack({.name = "pack_table",
                        .examples = packing_examples,
                        .random_calls = {{"AnyPacking", 100, any_packing}},
                        .large_calls = large_packing,
                        .calls_with_bad_data = packing_a_nan,
                        .kernels_without_avx512 = {"pack_"}});

Calls unpacking_examples(const Example& e) {
  Calls calls;
  for (const std::int32_t format : formats_for(e.width)) {
    const Tensor packed = e.allocate(u8, {e.batch, packed_width(format, e.width)});
    add(calls, UnpackTableTester({}, packed_integers(e.random, packed, format), format));
  }
  return calls;
}

AnyCall any_unpacking(RandomCall& any) {
  const std::int32_t format = any.random.pick(kQuantisedFormats);
  const Tensor packed = packed_table(any, table_shape(any), format);
  UnpackTableTester tester({}, packed, static_cast<std::int32_t>(any.mischief.number(format)));
  return any.into_any_output(tester, f32);
}

Calls large_unpacking(Dtype dtype, Random& random) {
  if (dtype == f64) return {};
  return calls_of(
      UnpackTableTester({}, pack_reference(random.reals({dtype, {1000, 72}}), k4Bit), k4Bit));
}

// The scale and the bias are at the end of each row, so a row of nothing else has width 0.
void takes_rows_without_codes(const Context& context) {
  for (const std::int32_t format : kQuantisedFormats) {
    UnpackTableTester unpack(context, Tensor(u8, {3, packed_width(format, 0)}).fill(0), format);
    EXPECT_TRUE(unpack.matches_reference());
    EXPECT_EQ(unpack.result().shape(), (Shape{3, 0}));
  }
}

const Registered kUnpack({.name = "unpack_table",
                          .examples = unpacking_examples,
                          .random_calls = {{"AnyUnpacking", 100, any_unpacking}},
                          .large_calls = large_unpacking,
                          .kernels_without_avx512 = {"pack_"},
                          .own_tests = {{"TakesRowsWithoutCodes", takes_rows_without_codes}}});

}  // namespace
}  // namespace sylvite_test
