#include "linear/packed_calls.h"

#include <algorithm>
#include <cstring>

#include "linear/linear_tester.h"

namespace sylvite_test {
namespace {

constexpr std::int64_t kHeaderBytes = 64;

void damage(Bytes& bytes, Random& random) {
  constexpr std::int64_t kFormat = 12, kBits = 20, kColumns = 24, kDepth = 32;
  const auto put = [&](std::int64_t at, auto value) {
    if (at + sizeof value <= bytes.size()) std::memcpy(&bytes[at], &value, sizeof value);
  };
  const std::int64_t size = std::ssize(bytes);
  switch (random.integer(0, 5)) {
    case 0:
      return put(random.integer(0, kHeaderBytes),
                 static_cast<std::uint8_t>(random.integer(0, 255)));
    case 1:  // A neighbouring size often needs as many bytes, and so is accepted.
      return put(random.pick(Shape{kColumns, kDepth}), random.size(80));
    case 2:
      return put(random.pick(Shape{kColumns, kDepth}),
                 random.pick(Shape{-1, INT32_MAX, 1LL << 31, 1LL << 58, INT64_MAX, INT64_MIN}));
    case 3:
      return put(random.pick(Shape{kFormat, kBits}), random.pick(std::array{0, 1, 2, 16, 32, 64}));
    case 4:
      return bytes.resize(random.chance(0.5) ? random.integer(0, size + 64) : size / 128 * 64 + 64);
    default: {
      Random noise = random.unscripted();
      for (std::int64_t i = kHeaderBytes; i < size; ++i) {
        bytes[i] = static_cast<std::byte>(noise.integer(0, 255));
      }
    }
  }
}

}  // namespace

testing::AssertionResult check_any_packed_linear(Random& random, const Context& context) {
  RandomCall any(random);
  const std::int32_t format = random.pick(kWeightFormats);
  const bool is_float = format == SYLVITE_WEIGHT_FLOAT;
  const Dtype dtype = is_float ? random.pick(kFloatTypes) : f32;
  const Dtype stored = is_float ? dtype : random.pick(std::array{f32, f32, f16, bf16});
  LinearTester tester = any_linear(any, context, dtype, stored).packed_as(format);
  return any.into_any_output(tester, dtype)->matches_reference();
}

testing::AssertionResult check_damaged_packed_linear(Random& random, const Context& context) {
  const std::int32_t format = random.pick(kWeightFormats);
  const Dtype dtype = format == SYLVITE_WEIGHT_FLOAT ? random.pick(kFloatTypes) : f32;
  const Tensor weight = random.reals({dtype, {random.size(80), random.size(80)}});
  Bytes bytes = packed(context, weight, format).bytes();
  for (std::int64_t times = random.integer(1, 3); times > 0; --times) damage(bytes, random);
  const Tensor damaged = random.output(u8, {std::ssize(bytes)});
  damaged.assign_bytes(bytes);

  const sylvite_tensor view = damaged.view();
  sylvite_packed_linear_info info{.struct_size = sizeof info};
  const Outcome inspected = sylvite_inspect_packed_linear(&view, &info);
  // The call's other tensors are made to suit whatever the header now claims.
  Shape claimed = weight.shape();
  Dtype takes = dtype;
  if (inspected.status == SYLVITE_OK) {
    claimed = sizes_of(info.weight);
    takes = *std::ranges::find_if(kFloatTypes, [&](Dtype each) {
      return std::memcmp(&info.weight.dtype, std::array{to_api(each)}.data(), sizeof view.dtype) ==
             0;
    });
  }
  // A weight with no elements may claim any other size.
  const std::int64_t rows = std::ranges::max(claimed) > 1 << 16 ? 0 : random.size(20);
  const Tensor input = random.reals({takes, {rows, claimed[1]}}), out(takes, {rows, claimed[0]});
  const sylvite_tensor from = input.view(), to = out.view();
  const Outcome called = sylvite_linear(context.get(), &from, &view, &to, nullptr);
  return testing::AssertionResult(called.status == inspected.status)
         << "inspecting said \"" << inspected.message << "\", and the call \"" << called.message
         << "\", of format " << format << " from " << weight.describe();
}

}  // namespace sylvite_test
