// sylvite_tensor itself: its layout, and each way that a view can be malformed, tried on every
// tensor argument of every operator.
#include <gtest/gtest.h>

#include "harness/calls/changed_views.h"

#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif

namespace sylvite_test {
namespace {

TEST(TensorView, IsLaidOutAsDLTensor) {
#if __has_include(<dlpack/dlpack.h>)
#define EXPECT_SAME_FIELD(ours, theirs)                                  \
  EXPECT_EQ(offsetof(sylvite_tensor, ours), offsetof(DLTensor, theirs)); \
  EXPECT_EQ(sizeof(sylvite_tensor{}.ours), sizeof(DLTensor{}.theirs))

  EXPECT_EQ(sizeof(sylvite_tensor), sizeof(DLTensor));
  EXPECT_EQ(alignof(sylvite_tensor), alignof(DLTensor));
  EXPECT_SAME_FIELD(data, data);
  EXPECT_SAME_FIELD(device.type, device.device_type);
  EXPECT_SAME_FIELD(device.id, device.device_id);
  EXPECT_SAME_FIELD(ndim, ndim);
  EXPECT_SAME_FIELD(dtype.code, dtype.code);
  EXPECT_SAME_FIELD(dtype.bits, dtype.bits);
  EXPECT_SAME_FIELD(dtype.lanes, dtype.lanes);
  EXPECT_SAME_FIELD(shape, shape);
  EXPECT_SAME_FIELD(strides, strides);
  EXPECT_SAME_FIELD(byte_offset, byte_offset);

  EXPECT_EQ(int{SYLVITE_DEVICE_CPU}, int{kDLCPU});
  EXPECT_EQ(int{SYLVITE_DEVICE_CUDA}, int{kDLCUDA});
  EXPECT_EQ(int{SYLVITE_INT}, int{kDLInt});
  EXPECT_EQ(int{SYLVITE_UINT}, int{kDLUInt});
  EXPECT_EQ(int{SYLVITE_FLOAT}, int{kDLFloat});
  EXPECT_EQ(int{SYLVITE_BFLOAT}, int{kDLBfloat});
#else
  GTEST_SKIP() << "dlpack/dlpack.h is not installed (Debian has it in libdlpack-dev)";
#endif
}

// Sizes or strides, for as many dimensions as any view here has.
Shape all(std::int64_t value) { return Shape(SYLVITE_MAX_RANK + 1, value); }

bool has_sizes(const Tensor& tensor) { return !tensor.shape().empty(); }
bool needs_alignment(const Tensor& tensor) { return size_of(tensor.dtype()) > 1; }

TEST(TensorView, DeviceZeroIsTheCpu) {
  expect_of_every_argument([](sylvite_tensor& view) { view.device = {}; }, SYLVITE_OK);
}

TEST(TensorView, OnlyTheSumOfDataAndByteOffsetIsAligned) {
  expect_of_every_argument(
      [](sylvite_tensor& view) {
        view.data = static_cast<std::byte*>(view.data) - 3;
        view.byte_offset += 3;
      },
      SYLVITE_OK);
}

TEST(TensorView, RefusesNullInPlaceOfARequiredTensor) {
  for (const AnyCall& example : every_small_example()) {
    for (std::size_t i = 0; i < example->tensors().size(); ++i) {
      Call call;
      call.leaves_out = [i](std::size_t position) { return position == i; };
      const Functions functions = example->prepare(call);
      const Argument& argument = call.argument(i);
      if (argument.traits.optional) continue;
      EXPECT_TRUE(failed(functions.run(nullptr), SYLVITE_INVALID_ARGUMENT,
                         {example->name() + ":", argument.name}));
    }
  }
}

TEST(TensorView, RefusesNullData) {
  expect_of_every_argument([](sylvite_tensor& view) { view.data = nullptr; },
                           SYLVITE_INVALID_ARGUMENT, {"null"});
}

TEST(TensorView, RefusesNullShape) {
  expect_of_arguments(has_sizes, [](sylvite_tensor& view) { view.shape = nullptr; },
                      SYLVITE_INVALID_ARGUMENT, {"null"});
}

TEST(TensorView, RefusesMisalignedData) {
  expect_of_arguments(needs_alignment, [](sylvite_tensor& view) { view.byte_offset += 1; },
                      SYLVITE_INVALID_ARGUMENT, {"aligned"});
}

TEST(TensorView, RefusesNegativeRank) {
  expect_of_every_argument([](sylvite_tensor& view) { view.ndim = -1; }, SYLVITE_INVALID_ARGUMENT,
                           {"-1"});
}

TEST(TensorView, RefusesNegativeSize) {
  const Shape sizes = all(-2);
  expect_of_arguments(has_sizes, [&](sylvite_tensor& view) { view.shape = sizes.data(); },
                      SYLVITE_INVALID_ARGUMENT, {"-2"});
}

TEST(TensorView, RefusesRankOverTheLimit) {
  const Shape sizes = all(1);
  expect_of_every_argument(
      [&](sylvite_tensor& view) {
        view.ndim = SYLVITE_MAX_RANK + 1;
        view.shape = sizes.data();
      },
      SYLVITE_UNSUPPORTED, {"17", "16"});
}

TEST(TensorView, RefusesSizeOverTheLimit) {
  const Shape sizes = all(std::int64_t{1} << 31);
  expect_of_arguments(has_sizes, [&](sylvite_tensor& view) { view.shape = sizes.data(); },
                      SYLVITE_UNSUPPORTED, {"2147483648"});
}

TEST(TensorView, RefusesElementsOverTheLimit) {
  const Shape sizes = all(1 << 16);
  expect_of_every_argument(
      [&](sylvite_tensor& view) {
        view.ndim = 4;
        view.shape = sizes.data();
        view.strides = nullptr;
      },
      SYLVITE_UNSUPPORTED, {"2^56"});
}

TEST(TensorView, RefusesSpanOverTheLimit) {
  const Strides strides = all(INT64_MAX);
  expect_of_arguments(has_sizes, [&](sylvite_tensor& view) { view.strides = strides.data(); },
                      SYLVITE_UNSUPPORTED, {"2^56"});
}

TEST(TensorView, RefusesAnOffsetPastTheAddressSpace) {
  expect_of_every_argument([](sylvite_tensor& view) { view.byte_offset = std::uint64_t{1} << 63; },
                           SYLVITE_INVALID_ARGUMENT, {"byte_offset"});
}

TEST(TensorView, RefusesOtherDevices) {
  constexpr std::int32_t kVulkan = 7;
  expect_of_every_argument([](sylvite_tensor& view) { view.device.type = kVulkan; },
                           SYLVITE_UNSUPPORTED, {"device", "7"});
}

TEST(TensorView, NullContextRefusesDeviceMemory) {
  expect_of_every_argument([](sylvite_tensor& view) { view.device = cuda(1); },
                           SYLVITE_INVALID_ARGUMENT, {"cuda:1", "cpu"});
}

TEST(TensorView, RefusesVectorElements) {
  expect_of_every_argument([](sylvite_tensor& view) { view.dtype.lanes = 4; }, SYLVITE_UNSUPPORTED);
}

}  // namespace
}  // namespace sylvite_test
