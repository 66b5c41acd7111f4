// Input past each limit is refused at once.
#include <sys/resource.h>

#include "support/environment.h"
#include "support/failure.h"
#include "support/fixture.h"
#include "support/host_allocator.h"
#include "support/quantised_table.h"

namespace sylvite_test {
namespace {

constexpr std::int64_t kMostSize = INT32_MAX;
constexpr std::int64_t kMostEntries = kMostSize - (1 << 16);

// In a process that is killed after 5 seconds of work, and that can map only 64 MB more.
void expect_under_caps(const std::function<void()>& checks) {
  expect_in_a_new_process([&] {
    const auto cap = [](auto resource, rlim_t most) {
      const rlimit limit = {most, most};
      ASSERT_EQ(setrlimit(resource, &limit), 0);
    };
    cap(RLIMIT_CPU, 5);
    cap(RLIMIT_AS, ProcessBytes().mapped + (64 << 20));
    checks();
  });
}

// Claims any size, at an address that has no memory, and that is far from any other's.
class Claimed {
 public:
  Claimed(Dtype dtype, Shape shape, Strides strides = {})
      : shape_(std::move(shape)),
        strides_(std::move(strides)),
        view_{.data = reinterpret_cast<void*>((count_++ % 8 + 1) << 58),
              .ndim = static_cast<std::int32_t>(shape_.size()),
              .dtype = to_api(dtype),
              .shape = shape_.data(),
              .strides = strides_.empty() ? nullptr : strides_.data()} {}
  Claimed(const Claimed&) = delete;

  Claimed& at_offset(std::uint64_t bytes) {
    view_.byte_offset = bytes;
    return *this;
  }
  operator const sylvite_tensor*() const { return &view_; }

 private:
  static inline std::uintptr_t count_ = 0;
  Shape shape_;
  Strides strides_;
  sylvite_tensor view_;
};

void expect_past_limit(std::initializer_list<Outcome> outcomes, const Words& words) {
  for (const Outcome& outcome : outcomes) require(failed(outcome, SYLVITE_UNSUPPORTED, words));
}

void expect_scan_past_limit(const Claimed& x, const Words& words) {
  sylvite_shape shape;
  expect_past_limit({sylvite_logcumsumexp(nullptr, x, 0, x, nullptr),
                     sylvite_logcumsumexp_shape(x, 0, &shape, nullptr)},
                    words);
}

TEST(Limit, OfRankSizeAndElements) {
  expect_under_caps([] {
    expect_scan_past_limit({f32, Shape(17, 2)}, {"rank", "17", "16"});
    expect_scan_past_limit({f32, {kMostSize + 1}}, {"2147483648", "2147483647"});
    expect_scan_past_limit({f32, {INT64_MAX, 0}}, {"2147483647"});
    expect_scan_past_limit({f32, {1 << 28, (1 << 28) + 1}}, {"2^56"});
    expect_scan_past_limit({f32, Shape(4, 1 << 16)}, {"2^56"});  // As int64, that is 0.
    expect_scan_past_limit({c128, Shape(16, kMostSize), Strides(16, 0)}, {"2^56"});
  });
}

TEST(Limit, OfSpanAndAddress) {
  expect_under_caps([] {
    const auto scan = [](const Claimed& x) {
      return sylvite_logcumsumexp(nullptr, x, 0, x, nullptr);
    };
    expect_past_limit({scan({f32, {2}, {INT64_MIN}}), scan({f32, {2}, {INT64_MAX}}),
                       scan({f32, {5}, {std::int64_t{1} << 62}}),
                       scan({f32, {2, 2}, {std::int64_t{1} << 56, -(std::int64_t{1} << 55)}})},
                      {"input", "2^56"});
    require(failed(scan(Claimed(f32, {2}).at_offset(std::uint64_t{1} << 63)),
                   SYLVITE_INVALID_ARGUMENT, {"input", "byte_offset"}));
  });
}

TEST(Limit, OfResultsLargerThanAnyArgument) {
  expect_under_caps([] {
    sylvite_shape shape;
    const Claimed column(f32, {kMostSize, 1}), row(f32, {1, kMostSize});
    const Claimed square(f32, {kMostSize, kMostSize}), indices(i32, {kMostSize, 1});
    sylvite_embedding_bag_shapes shapes = {sizeof shapes};
    const sylvite_bag_lookup lookup = {row, indices};
    expect_past_limit({sylvite_matmul(nullptr, column, row, square, nullptr),
                       sylvite_matmul_shape(column, row, &shape, nullptr),
                       sylvite_embedding_bag(nullptr, row, indices, nullptr, square, nullptr),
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

TEST(Limit, OfThreads) {
  expect_under_caps([] {
    require(
        failed(try_to_create({.threads = 4097}), SYLVITE_INVALID_ARGUMENT, {"threads", "4096"}));
    require(succeeded(try_to_create({.threads = 4096})));
  });
}

TEST(Limit, OfMemoryForACallWithinTheOthers) {
  expect_under_caps([] {
    const Claimed weight(f32, {1, 1}), indices(i32, {kMostSize, 1 << 24}, {0, 0});
    require(failed(sylvite_embedding_bag(nullptr, weight, indices, nullptr,
                                         Claimed(f32, {kMostSize, 1}), nullptr),
                   SYLVITE_OUT_OF_MEMORY, {"scratch"}));
  });
}

class CudaLimit : public BackendTest {};
SYLVITE_ON_BACKENDS(CudaLimit, std::array{kCuda});

TEST_P(CudaLimit, IsRefusedBeforeAnyScratchIsTaken) {
  HostAllocator allocator(GetParam().device);
  const Context context(GetParam(), allocator.options());
  const auto check = [&](const auto& call, std::initializer_list<const sylvite_tensor*> claimed) {
    std::vector<sylvite_tensor> views;
    for (const sylvite_tensor* each : claimed) views.emplace_back(*each).device = GetParam().device;
    EXPECT_TRUE(failed(call(context.get(), views.data()), SYLVITE_UNSUPPORTED, {"CUDA", "limit"}));
  };
  const Claimed one(f32, {1, 1}), other(f32, {1, 1}), longest(f32, {kMostSize});
  check([](auto c, auto t) { return sylvite_logcumsumexp(c, t, 0, t, nullptr); }, {longest});
  check([](auto c, auto t) { return sylvite_matmul(c, t, t, t + 1, nullptr); },
        {longest, Claimed(f32, {})});
  check([](auto c, auto t) { return sylvite_embedding_bag(c, t, t + 1, nullptr, t + 2, nullptr); },
        {one, Claimed(i32, {1, kMostSize}), other});
  const auto backward = [](auto c, auto t) {
    const sylvite_embedding_bag_gradients wanted = {sizeof wanted, t + 2};
    return sylvite_embedding_bag_backward(c, t, t + 2, t + 1, nullptr, &wanted, nullptr);
  };
  check(backward, {one, Claimed(i32, {1, kMostEntries}), other});
  check(backward, {one, Claimed(i32, {1, 1}), Claimed(f32, {kMostEntries, 1})});
  EXPECT_EQ(allocator.allocations(), 0);
}

}  // namespace
}  // namespace sylvite_test
