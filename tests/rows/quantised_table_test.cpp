// The stored format of quantised tables: what pack_table writes and unpack_table reads.
#include <sstream>

#include "harness/fixture.h"
#include "harness/tensors/shape_only.h"
#include "rows/quantised_table_tester.h"

namespace sylvite_test {
namespace {

struct PackedRow {
  const char* name;
  Values values;
  const char* in_8_bits;
  const char* in_4_bits;
};

const std::vector<PackedRow> kPackedByPyTorch = {
#include "pytorch_packed_rows.inc"
};

Values bytes_of(const char* hexadecimal) {
  std::istringstream text(hexadecimal);
  Values bytes;
  for (int byte = 0; text >> std::hex >> byte;) bytes.push_back(byte);
  return bytes;
}

Tensor one_row(Dtype dtype, const Values& values) {
  return Tensor(dtype, {1, std::ssize(values)}).assign(values);
}

class QuantisedTable : public BackendTest {
 protected:
  PackTableTester pack(const Tensor& weight, std::int32_t format) {
    return {context_, weight, format};
  }
  UnpackTableTester unpack(const Tensor& packed, std::int32_t format) {
    return {context_, packed, format};
  }

  testing::AssertionResult matches_both_ways(const Tensor& weight, std::int32_t format,
                                             Layout packed = Layout::row_major,
                                             Layout unpacked = Layout::row_major) {
    PackTableTester packer = pack(weight, format);
    if (auto result = packer.out_layout(packed).matches_reference(); !result) return result;
    return unpack(packer.result(), format).out_layout(unpacked).matches_reference();
  }
};
SYLVITE_ON_BACKENDS(QuantisedTable, kKernelBackends);

TEST_P(QuantisedTable, PacksToPyTorchsBytes) {
  for (const auto& [name, values, in_8_bits, in_4_bits] : kPackedByPyTorch) {
    EXPECT_TRUE(pack(one_row(f32, values), k8Bit).gives(bytes_of(in_8_bits))) << name;
    EXPECT_TRUE(pack(one_row(f32, values), k4Bit).gives(bytes_of(in_4_bits))) << name;
  }
}

TEST_P(QuantisedTable, UnpacksPyTorchsBytes) {
  for (const auto& [name, values, in_8_bits, in_4_bits] : kPackedByPyTorch) {
    EXPECT_TRUE(unpack(one_row(u8, bytes_of(in_8_bits)), k8Bit).matches_reference()) << name;
    EXPECT_TRUE(unpack(one_row(u8, bytes_of(in_4_bits)), k4Bit).matches_reference()) << name;
  }
}

// Each has a scale of 0.5 and a bias of -2.
TEST_P(QuantisedTable, ValueIsCodeTimesScalePlusBias) {
  EXPECT_TRUE(unpack(one_row(u8, bytes_of("00 01 80 ff  00 00 00 3f  00 00 00 c0")), k8Bit)
                  .gives({-2, -1.5, 62, 125.5}));
  EXPECT_TRUE(
      unpack(one_row(u8, bytes_of("10 f8  00 38  00 c0")), k4Bit).gives({-2, -1.5, 2, 5.5}));
}

TEST_P(QuantisedTable, EveryTypeAndWidth) {
  for (const std::int32_t format : kQuantisedFormats) {
    for (const Dtype dtype : {f16, bf16, f32}) {
      for (const std::int64_t bytes : {1, 2, 3, 4, 7, 8, 9, 16, 17, 32, 33, 85, 129, 1100}) {
        const std::int64_t width = format == k4Bit ? 2 * bytes : bytes;
        if (is_sampled(3)) {
          ASSERT_TRUE(matches_both_ways(random_.reals({dtype, {5, width}}), format));
        }
      }
    }
  }
}

// A division that is off by an ulp, or an operation that is fused, changes a byte somewhere here.
TEST_P(QuantisedTable, ManyRowsOfEveryMagnitude) {
  constexpr std::int64_t kRows = 3000;
  constexpr std::int64_t kWidth = 18;
  Values values;
  for (std::int64_t row = 0; row < kRows; ++row) {
    const double centre = random_.pick({0, 0, 0.3, -7, 1000});
    const double spread = std::exp2(random_.real(-30, 14));
    for (std::int64_t i = 0; i < kWidth; ++i) {
      values.push_back(centre + spread * static_cast<double>(random_.integer(-30, 30)) / 30);
    }
  }
  for (const std::int32_t format : kQuantisedFormats) {
    EXPECT_TRUE(matches_both_ways(Tensor(f32, {kRows, kWidth}).assign(values), format));
  }
}

TEST_P(QuantisedTable, EveryLayout) {
  for (const std::int32_t format : kQuantisedFormats) {
    for (const Layout floats : kLayouts) {
      for (const Layout packed : kLayouts) {
        const Tensor weight = random_.reals({f32, {3, 38}, floats, Fence::before});
        if (is_sampled(5)) {
          ASSERT_TRUE(matches_both_ways(weight, format, packed, floats));
        }
      }
    }
  }
}

TEST_P(QuantisedTable, MayHaveNoRowsOrNoColumns) {
  for (const std::int32_t format : kQuantisedFormats) {
    EXPECT_TRUE(matches_both_ways({f32, {0, 4}}, format));
    EXPECT_TRUE(matches_both_ways({f32, {3, 0}}, format));
  }
  EXPECT_TRUE(pack({f32, {1, 0}}, k8Bit).gives(Values(8, 0)));
  EXPECT_TRUE(pack({f32, {1, 0}}, k4Bit).gives(bytes_of("00 3c  00 00")));
}

TEST_P(QuantisedTable, RefusesTheFirstRowThatIsNotFinite) {
  for (const std::int32_t format : kQuantisedFormats) {
    for (const double bad : {kNaN, kInf, -kInf}) {
      for (const auto& [dtype, column] : {std::pair{f32, 0}, {f16, 20}, {bf16, 37}}) {
        const Tensor weight = random_.reals({dtype, {9, 38}});
        weight.slice(0, 6, 9).slice(1, column, column + 1).fill(bad);
        EXPECT_TRUE(pack(weight, format).refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"row 6"}));
      }
      EXPECT_TRUE(pack(one_row(f32, {bad, bad}), format)
                      .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"row 0"}));
    }
  }
}

TEST_P(QuantisedTable, FirstOfManyBadRowsIsReportedAndTheContextStaysUsable) {
  constexpr std::int64_t kRows = 6000;
  const Tensor weight = Tensor(f32, {kRows, 16}).fill(1);
  weight.slice(0, 2777, kRows).fill(kNaN);
  EXPECT_TRUE(pack(weight, k8Bit).refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"row 2777"}));
  EXPECT_TRUE(pack(weight.slice(0, 0, 5), k8Bit).matches_reference());
}

TEST_P(QuantisedTable, RefusesRangesThatTheFormatCannotHold) {
  const auto refuses = [&](const Values& row, std::int32_t format) {
    return pack(one_row(f32, row), format).refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"row 0"});
  };
  for (const std::int32_t format : kQuantisedFormats) EXPECT_TRUE(refuses({-3e38, 3e38}, format));
  for (const Values& row : {Values{-65520, 0}, {65520, 65521}, {0, 15 * 65520}, {-1e38, 2e38}}) {
    EXPECT_TRUE(refuses(row, k4Bit));
    EXPECT_TRUE(matches_both_ways(one_row(f32, row), k8Bit));
  }
  EXPECT_TRUE(matches_both_ways(one_row(f32, {-65519, 0}), k4Bit));
  EXPECT_TRUE(matches_both_ways(one_row(f32, {0, 15 * 65519}), k4Bit));
}

TEST_P(QuantisedTable, RefusesAnUnknownFormat) {
  for (const std::int32_t format : {0, 3, -1}) {
    const Words words = {"format", std::to_string(format)};
    EXPECT_TRUE(pack({f32, {2, 4}}, format).refuses(SYLVITE_INVALID_ARGUMENT, words));
    EXPECT_TRUE(unpack({u8, {2, 12}}, format).refuses(SYLVITE_INVALID_ARGUMENT, words));
  }
}

TEST_P(QuantisedTable, PackRefusesTensorsThatDoNotFit) {
  const Tensor weight = Tensor(f32, {2, 4}).fill(1);
  EXPECT_TRUE(pack({f32, {2, 5}}, k4Bit).refuses(SYLVITE_INVALID_ARGUMENT, {"weight", "5"}));
  EXPECT_TRUE(pack({f32, {4}}, k8Bit).refuses(SYLVITE_INVALID_ARGUMENT, {"weight"}));
  for (const Dtype dtype : {f64, i32, u8}) {
    EXPECT_TRUE(
        pack({dtype, {2, 4}}, k8Bit).refuses(SYLVITE_UNSUPPORTED, {"weight", name_of(dtype)}));
  }
  for (const auto& [packed, word] :
       {std::pair{Tensor(u8, {2, 11}), "11"},
        {{i8, {2, 12}}, "int8"},
        {Tensor::strided(u8, {2, 12}, {11, 1}), "overlaps"},
        {weight.as_vector_of(u8).as_strided({2, 12}, {12, 1}), "overlaps"}}) {
    EXPECT_TRUE(pack(weight, k8Bit)
                    .into(packed)
                    .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"packed", word}));
  }
}

TEST_P(QuantisedTable, UnpackRefusesTensorsThatDoNotFit) {
  const Tensor packed = Tensor(u8, {2, 12}).fill(0);
  EXPECT_TRUE(unpack({u8, {2, 7}}, k8Bit).refuses(SYLVITE_INVALID_ARGUMENT, {"packed", "7"}));
  EXPECT_TRUE(unpack({u8, {2, 3}}, k4Bit).refuses(SYLVITE_INVALID_ARGUMENT, {"packed", "3"}));
  EXPECT_TRUE(unpack({u8, {12}}, k8Bit).refuses(SYLVITE_INVALID_ARGUMENT, {"packed"}));
  EXPECT_TRUE(unpack({f32, {2, 12}}, k8Bit).refuses(SYLVITE_INVALID_ARGUMENT, {"packed", "f32"}));
  for (const auto& [weight, word] :
       {std::pair{Tensor(f32, {2, 5}), "5"},
        {{f16, {2, 4}}, "f16"},
        {packed.as_vector_of(f32).as_strided({2, 4}, {0, 1}), "overlaps"}}) {
    EXPECT_TRUE(unpack(packed, k8Bit)
                    .into(weight)
                    .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"weight", word}));
  }
}

TEST(SymbolicShape, QuantisedTablesKeepTheirRowsButCannotNameAnotherWidth) {
  for (const std::int32_t format : kQuantisedFormats) {
    for (const auto& [width, bytes] :
         {std::pair<std::int64_t, std::int64_t>{6, packed_width(format, 6)}, {kQ, kQ}}) {
      const auto named = [](std::int64_t size) { return std::max(size, kUnknown); };
      const ShapeOnly packed(u8, {kP, bytes});
      sylvite_shape out = {};
      ASSERT_TRUE(
          succeeded(sylvite_pack_table_shape(ShapeOnly(f32, {kP, width}), format, &out, nullptr)));
      EXPECT_EQ(sizes_of(out), (Shape{kP, named(bytes)}));
      ASSERT_TRUE(succeeded(sylvite_unpack_table_shape(packed, format, &out, nullptr)));
      EXPECT_EQ(sizes_of(out), (Shape{kP, named(width)}));

      const sylvite_embedding_bag_options options = {.struct_size = sizeof options,
                                                     .table_format = format};
      sylvite_embedding_bag_shapes shapes = {sizeof shapes};
      ASSERT_TRUE(succeeded(sylvite_embedding_bag_shape(packed, ShapeOnly(i64, {kR, 2}), nullptr,
                                                        &shapes, &options)));
      EXPECT_EQ(sizes_of(shapes.out), (Shape{kR, named(width)}));
    }
  }
}

TEST(ShapeFunction, RefusesQuantisedRowsWhoseOtherFormIsOverTheLimit) {
  sylvite_shape out;
  EXPECT_TRUE(failed(sylvite_pack_table_shape(ShapeOnly(f32, {1, INT32_MAX}), k8Bit, &out, nullptr),
                     SYLVITE_UNSUPPORTED, {}));
  EXPECT_TRUE(
      failed(sylvite_unpack_table_shape(ShapeOnly(u8, {1, INT32_MAX}), k4Bit, &out, nullptr),
             SYLVITE_UNSUPPORTED, {}));
}

}  // namespace
}  // namespace sylvite_test
