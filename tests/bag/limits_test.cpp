// Bags and tables past each limit are refused at once.
#include "harness/limits.h"
#include "harness/environment.h"
#include "harness/failure.h"
#include "harness/fixture.h"
#include "rows/quantised_table.h"

namespace sylvite_test {
namespace {

constexpr std::int64_t kMostEntries = kMostSize - (1 << 16);

TEST(Limit, OfResultsLargerThanAnyArgument) {
  expect_under_caps([] {
    sylvite_shape shape;
    const Claimed row(f32, {1, kMostSize});
    const Claimed square(f32, {kMostSize, kMostSize}), indices(i32, {kMostSize, 1});
    sylvite_embedding_bag_shapes shapes = {sizeof shapes};
    const sylvite_bag_lookup lookup = {row, indices};
    expect_past_limit({sylvite_embedding_bag(nullptr, row, indices, nullptr, square, nullptr),
                       sylvite_embedding_bag_shape(row, indices, nullptr, &shapes, nullptr),
                       sylvite_embedding_bag_tables(nullptr, &lookup, 1, square, nullptr),
                       sylvite_embedding_bag_tables_shape(&lookup, 1, &shape, nullptr)},
                      {"2^56"});
  });
}

TEST(Limit, OfTables) {
  expect_under_caps([] {
    sylvite_shape shape;
    const Claimed indices(i32, {1, 1}), small(f32, {1, 1}), wide(f32, {1, kMostSize});
    const sylvite_embedding_bag_options window = {.struct_size = sizeof window,
                                                  .total_rows = kMostSize + 1};
    const std::array<sylvite_bag_lookup, 2> lookups = {{{wide, indices}, {small, indices}}};
    const Claimed far_apart(f32, {2, 1}, {kMostSize + 1, 1});
    expect_past_limit(
        {sylvite_embedding_bag(nullptr, small, indices, nullptr, Claimed(f32, {1, 1}), &window),
         sylvite_embedding_bag(nullptr, far_apart, indices, nullptr, small, nullptr),
         sylvite_embedding_renorm(nullptr, far_apart, indices, 1, 2, nullptr),
         sylvite_embedding_bag_tables(nullptr, lookups.data(), 2, small, nullptr),
         sylvite_embedding_bag_tables(nullptr, lookups.data(), kMostSize + 1, small, nullptr),
         sylvite_embedding_bag_tables(nullptr, lookups.data(), INT64_MAX, small, nullptr),
         sylvite_embedding_bag_tables_shape(lookups.data(), INT64_MAX, &shape, nullptr),
         sylvite_embedding_bag_tables_shape(lookups.data(), 2, &shape, nullptr),
         sylvite_pack_table(nullptr, wide, k8Bit, small, nullptr),
         sylvite_unpack_table(nullptr, Claimed(u8, {1, kMostSize}), k4Bit, small, nullptr)},
        {"2147483647"});
  });
}

TEST(Limit, OfIndicesThatAreSorted) {
  expect_under_caps([] {
    const Claimed weight(f32, {1, 1}), grad_out(f32, {1, 1}), dense(f32, {1, 1});
    const Claimed indices(i32, {1, kMostEntries + 1});
    const sylvite_embedding_bag_gradients wanted = {sizeof wanted, dense};
    sylvite_embedding_bag_gradient_shapes shapes = {sizeof shapes};
    expect_past_limit(
        {sylvite_embedding_bag_backward(nullptr, grad_out, weight, indices, nullptr, &wanted,
                                        nullptr),
         sylvite_embedding_bag_backward_shape(grad_out, weight, indices, nullptr, &shapes, nullptr),
         sylvite_embedding_renorm(nullptr, weight, indices, 1, 2, nullptr),
         sylvite_embedding_renorm_shape(weight, indices, 1, 2, &shapes.weight, nullptr)},
        {"indices", std::to_string(kMostEntries)});
  });
}

TEST(Limit, OfMemoryForACallWithinTheOthers) {
  if (is_emulated()) GTEST_SKIP() << "the emulator ignores a limit on memory";
  expect_under_caps([] {
    const Claimed weight(f32, {1, 1}), indices(i32, {kMostSize, 1 << 24}, {0, 0});
    require(failed(sylvite_embedding_bag(nullptr, weight, indices, nullptr,
                                         Claimed(f32, {kMostSize, 1}), nullptr),
                   SYLVITE_OUT_OF_MEMORY, {"scratch"}));
  });
}

using CudaLimit = BackendTest;
SYLVITE_ON_BACKENDS(CudaLimit, std::array{kCuda});

TEST_P(CudaLimit, IsRefusedBeforeAnyScratchIsTaken) {
  const Claimed one(f32, {1, 1}), other(f32, {1, 1});
  expect_past_cuda_limit(
      [](auto c, auto t) { return sylvite_embedding_bag(c, t, t + 1, nullptr, t + 2, nullptr); },
      {one, Claimed(i32, {1, kMostSize}), other});
  const auto backward = [](auto c, auto t) {
    const sylvite_embedding_bag_gradients wanted = {sizeof wanted, t + 2};
    return sylvite_embedding_bag_backward(c, t, t + 2, t + 1, nullptr, &wanted, nullptr);
  };
  expect_past_cuda_limit(backward, {one, Claimed(i32, {1, kMostEntries}), other});
  expect_past_cuda_limit(backward, {one, Claimed(i32, {1, 1}), Claimed(f32, {kMostEntries, 1})});
}

}  // namespace
}  // namespace sylvite_test
