// The stored format of packed weights: what is written, what is refused, and that weights which
// were stored before still open.
#include <bit>
#include <cstring>

#include "harness/fixture.h"
#include "linear/linear_tester.h"

namespace sylvite_test {
namespace {

template <class T>
void put(Bytes& bytes, T value) {
  const auto parts = std::bit_cast<std::array<std::byte, sizeof value>>(value);
  bytes.insert(bytes.end(), parts.begin(), parts.end());
}

// Written from docs/products.md.
Bytes by_the_manual(const Tensor& weight, std::int32_t format) {
  const std::int64_t n = weight.shape()[0], k = weight.shape()[1], padded = (n + 15) / 16 * 16;
  const Dtype input = format == SYLVITE_WEIGHT_FLOAT ? weight.dtype() : f32;
  Bytes bytes;
  put(bytes, std::to_array("SYLVLIN"));
  put(bytes, std::array<std::int32_t, 4>{1, format, to_api(input).code, to_api(input).bits});
  put(bytes, std::array<std::int64_t, 5>{n, k});

  std::vector<Values> rows;
  for (std::int64_t i = 0; i < n; ++i) rows.push_back(weight.slice(0, i, i + 1).values());
  for (std::int64_t i = 0; format == SYLVITE_WEIGHT_INT8 && i < padded; ++i) {
    put(bytes, i < n ? QuantisedRow(rows[i]).scale : 0.0F);
    if (i < n) rows[i] = QuantisedRow(rows[i]).codes;
  }
  const int in_word = 1 << format;
  const Dtype member = std::array{accumulator_of(input), bf16, u8}[format];
  for (std::int64_t panel = 0; panel < padded; panel += 16) {
    for (std::int64_t step = 0; step < k; step += in_word) {
      for (std::int64_t i = panel; i < panel + 16; ++i) {
        for (std::int64_t term = step; term < step + in_word; ++term) {
          const double value = i < n && term < k ? rows[i][term] : 0;
          bytes.resize(bytes.size() + size_of(member));
          store(member, &bytes.end()[-size_of(member)],
                member == u8 && i < n ? value + 128 : value);
        }
      }
    }
  }
  return bytes;
}

Tensor tensor_of(const Bytes& bytes) {
  Tensor tensor(u8, {std::ssize(bytes)});
  tensor.assign_bytes(bytes);
  return tensor;
}

using PackedFormat = BackendTest;
SYLVITE_ON_BACKENDS(PackedFormat, kPackedBackends);

TEST_P(PackedFormat, IsAsTheManualSaysOnEveryProcessor) {
  expect_for_seeds(300, [&] {
    const std::int32_t format = random_.pick(kWeightFormats);
    const Dtype dtype = kFloatTypes.at(random_.integer(0, format == SYLVITE_WEIGHT_FLOAT ? 3 : 2));
    const Tensor weight = random_.reals(random_.input(dtype, random_.shape_within(20'000, 2)));
    return testing::AssertionResult(packed(context_, weight, format).bytes() ==
                                    by_the_manual(weight, format))
           << "format " << format << " of " << weight.describe();
  });
}

struct Stored {
  Dtype dtype;
  std::int32_t format;
  std::string hex;
};

TEST_P(PackedFormat, VersionOneOpens) {
  Values values(17 * 5);
  for (int i = 0; i < 17 * 5; ++i) values[i] = (i * 37 % 101 - 50) / 7.0;
  const std::vector<Stored> every_kind = {
#include "linear/stored_version_1.inc"
  };
  for (const auto& [dtype, format, hex] : every_kind) {
    Bytes bytes;
    for (std::size_t i = 0; i < hex.size(); i += 2) {
      bytes.push_back(static_cast<std::byte>(std::stoi(hex.substr(i, 2), nullptr, 16)));
    }
    LinearTester tester(context_, random_.reals({dtype, {3, 5}}),
                        Tensor(dtype, {17, 5}).assign(values));
    EXPECT_TRUE(tester.packed_as(format, tensor_of(bytes)).matches_reference());
  }
  EXPECT_EQ(every_kind.size(), 6);
}

class PackedBytes : public testing::Test {
 protected:
  // linear and inspect_packed_linear both refuse them.
  void expect_refused(const Bytes& bytes, sylvite_status status, const Words& words) const {
    const Tensor tensor = tensor_of(bytes);
    LinearTester tester({}, Tensor(f32, {2, 5}).fill(1), weight_);
    tester.packed_as(SYLVITE_WEIGHT_INT8, tensor).into({f32, {2, 3}});
    EXPECT_TRUE(failed(tester.run(), status, words));
    const sylvite_tensor view = tensor.view();
    sylvite_packed_linear_info info{.struct_size = sizeof info};
    EXPECT_TRUE(failed(sylvite_inspect_packed_linear(&view, &info), status, words));
  }

  [[nodiscard]] Bytes with(std::size_t offset, int value) const {
    Bytes bytes = good_;
    bytes[offset] = static_cast<std::byte>(value);
    return bytes;
  }

  Tensor weight_ = Tensor(f32, {3, 5}).fill(1);
  Bytes good_ = packed({}, weight_, SYLVITE_WEIGHT_INT8).bytes();
};

TEST_F(PackedBytes, SayWhatTheyHold) {
  const Tensor bytes = packed({}, Tensor(f16, {3, 5}).fill(1), SYLVITE_WEIGHT_BF16);
  const sylvite_tensor view = bytes.view();
  sylvite_packed_linear_info info{.struct_size = sizeof info};
  ASSERT_TRUE(succeeded(sylvite_inspect_packed_linear(&view, &info)));
  EXPECT_EQ(info.format, SYLVITE_WEIGHT_BF16);
  check_reported("weight", info.weight, f32, {3, 5});
}

TEST_F(PackedBytes, ThatAreShortOrLongAreRefused) {
  for (std::size_t size = 0; size < good_.size(); ++size) {
    expect_refused({good_.begin(), good_.begin() + size}, SYLVITE_INVALID_ARGUMENT,
                   {"has " + std::to_string(size) + " bytes", size < 64 ? "header" : "too few"});
  }
  good_.emplace_back();
  expect_refused(good_, SYLVITE_INVALID_ARGUMENT, {"too many", "(3, 5)"});
}

TEST_F(PackedBytes, ThatAreForeignLaterOrDamagedAreRefused) {
  expect_refused(with(0, 'X'), SYLVITE_INVALID_ARGUMENT, {"does not start as"});
  expect_refused(with(8, 2), SYLVITE_UNSUPPORTED, {"version 2", "up to version 1"});
  for (const Bytes& bytes : {with(8, 0), with(12, 3), with(16, SYLVITE_INT), with(20, 64),
                             with(21, 1), with(31, 0x80), with(38, 1), with(63, 1)}) {
    expect_refused(bytes, SYLVITE_INVALID_ARGUMENT, {"damaged"});
  }
}

TEST_F(PackedBytes, TakeOnlyInputsOfTheirTypeAndSize) {
  const auto run = [&](const Tensor& input) {
    return LinearTester({}, input, weight_).packed_as(SYLVITE_WEIGHT_INT8).into({f32, {3}}).run();
  };
  EXPECT_TRUE(failed(run({f16, {5}}), SYLVITE_INVALID_ARGUMENT, {"packed weight", "f32", "f16"}));
  EXPECT_TRUE(failed(run({f32, {6}}), SYLVITE_INVALID_ARGUMENT, {"packed weight", "(3, 5)"}));
}

TEST_F(PackedBytes, LeaveTheShapeFunctionToLearnTheWidthFromTheBias) {
  const Tensor input(f32, {2, 5}), bias(f32, {3}), bytes = tensor_of(good_);
  const sylvite_tensor x = input.view(), b = bias.view(), w = bytes.view();
  const sylvite_linear_options with_bias{.struct_size = sizeof with_bias, .bias = &b};
  sylvite_shape shape;
  ASSERT_TRUE(succeeded(sylvite_linear_shape(&x, &w, &shape, nullptr)));
  EXPECT_EQ(sizes_of(shape), (Shape{2, SYLVITE_UNKNOWN_SIZE}));
  ASSERT_TRUE(succeeded(sylvite_linear_shape(&x, &w, &shape, &with_bias)));
  EXPECT_EQ(sizes_of(shape), (Shape{2, 3}));
}

TEST(PackLinear, RefusesWhatItCannotPack) {
  const auto pack = [](const Tensor& weight, std::int32_t format, const Tensor& bytes) -> Outcome {
    const sylvite_tensor from = weight.view(), to = bytes.view();
    return sylvite_pack_linear(nullptr, &from, format, &to, nullptr);
  };
  const Tensor weight = Tensor(f32, {16, 4}).fill(1), room(u8, {320});
  EXPECT_TRUE(succeeded(pack(weight, SYLVITE_WEIGHT_FLOAT, room)));
  EXPECT_TRUE(failed(pack(weight, 3, room), SYLVITE_INVALID_ARGUMENT, {"format", "3"}));
  EXPECT_TRUE(failed(pack(weight, 0, {u8, {319}}), SYLVITE_INVALID_ARGUMENT, {"packed", "320"}));
  EXPECT_TRUE(failed(pack(weight, 0, {i8, {320}}), SYLVITE_INVALID_ARGUMENT, {"packed", "uint8"}));
  EXPECT_TRUE(failed(pack({f32, {64}}, 0, room), SYLVITE_INVALID_ARGUMENT, {"weight"}));
  EXPECT_TRUE(
      failed(pack({f64, {16, 4}}, SYLVITE_WEIGHT_INT8, room), SYLVITE_UNSUPPORTED, {"f64"}));
  EXPECT_TRUE(failed(pack(room.as_vector_of(f32).as_strided({16, 4}, {4, 1}), 0, room),
                     SYLVITE_INVALID_ARGUMENT, {"overlaps"}));
  EXPECT_TRUE(failed(pack(weight.as_strided({1 << 15, 1 << 14}, {0, 0}), 0, room),
                     SYLVITE_UNSUPPORTED, {"limit", "in parts"}));
}

}  // namespace
}  // namespace sylvite_test
