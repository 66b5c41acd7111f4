// What a call may find on the calling thread: a small stack, a strange floating-point mode, and
// tables that cannot be written.
#include <pthread.h>
#include <sys/mman.h>
#include <sylvite/sylvite.hpp>

#include <cfenv>
#include <cstdio>

#include "harness/calls/random_calls.h"
#include "harness/calls/sample_calls.h"
#include "harness/fixture.h"
#include "harness/tensors/shape_only.h"
#include "linear/linear_tester.h"
#include "linear/packed_calls.h"
#include "product/matmul_tester.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {
namespace {

using Caller = BackendTest;
SYLVITE_ON_BACKENDS(Caller, kCpuMatmulBackends);

void on_a_stack_of(std::size_t bytes, std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  pthread_attr_setguardsize(&attributes, 1 << 20);  // So that no frame can step over it.
  const auto start = [](void* erased) -> void* {
    (*static_cast<std::function<void()>*>(erased))();
    return nullptr;
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &body), 0);
  pthread_join(thread, nullptr);
}

TEST_P(Caller, StackOf128KilobytesIsEnoughForTheCallAndItsTasks) {
  const Context context(GetParam(), {.threads = 2, .parallel_for = last_task_first});
  on_a_stack_of(128 << 10, [&] {
    for (const auto& call : every_large_call(f16, random_)) {
      EXPECT_TRUE(succeeded(call->on(context).run())) << call->describe();
    }
    expect_for_seeds(200, [&] { return RandomCall(random_, 0.02).check_any_operator(context); });
    expect_for_seeds(30, [&] { return check_any_packed_linear(random_, context); });
  });
}

// The register that has the bits which flush subnormals. C has no way to those.
#ifdef __aarch64__
constexpr unsigned kFlushResultsAndOperands = 1 << 24;
unsigned control_bits() { return __builtin_aarch64_get_fpcr(); }
void set_control_bits(unsigned bits) { __builtin_aarch64_set_fpcr(bits); }
#else
constexpr unsigned kFlushResultsAndOperands = 0x8040;
unsigned control_bits() { return __builtin_ia32_stmxcsr(); }
void set_control_bits(unsigned bits) { __builtin_ia32_ldmxcsr(bits); }
#endif

// Rounds up, flushes subnormals, and traps on everything if the processor can.
class StrangeFloatMode {
 public:
  StrangeFloatMode() {
    std::fegetenv(&before_);
    std::feclearexcept(FE_ALL_EXCEPT);
    std::fesetround(FE_UPWARD);
    feenableexcept(FE_ALL_EXCEPT);
    traps_ = fegetexcept();
    set_control_bits(mode_ = control_bits() | kFlushResultsAndOperands);
  }
  ~StrangeFloatMode() {
    const bool unchanged = control_bits() == mode_ && std::fegetround() == FE_UPWARD &&
                           fegetexcept() == traps_ && std::fetestexcept(FE_ALL_EXCEPT) == 0;
    std::fesetenv(&before_);
    EXPECT_TRUE(unchanged);
  }

 private:
  std::fenv_t before_;
  unsigned mode_;
  int traps_;
};

TEST_P(Caller, FloatModeChangesNoResultAndIsLeftAsItWas) {
  Calls calls = every_large_call(f32, random_);
  const Tensor subnormals = Tensor(f32, {300, 300}).fill(smallest_normal(f32) / 1024);
  add(calls, matmul(subnormals, Tensor(f32, {300, 300}).fill(1)));
  add(calls, logcumsumexp(Tensor::vector(f32, {-kInf, kInf, kNaN})));
  for (const std::int32_t format : kWeightFormats) {
    add(calls,
        LinearTester(context_, random_.reals({f32, {99, 300}}), random_.reals({f32, {99, 300}}))
            .packed_as(format));
  }

  // Its threads start in that mode too.
  const Context cold(GetParam(), {.threads = 3});
  for (const auto& call : calls) {
    const Bytes expected = bits_on(context_, *call);
    call->through([&](const Invoke& invoke, const DeviceCopies&) {
      const StrangeFloatMode mode;
      return invoke(cold.get());
    });
    EXPECT_TRUE(bits_on(cold, *call) == expected) << call->describe();
  }
}

TEST(FloatMode, IsLeftAsItWasByACallThatFails) {
  const ShapeOnly weight(f32, {2, 2});
  const ShapeOnly indices(i64, {2});
  sylvite_shape shape;
  const StrangeFloatMode mode;
  EXPECT_EQ(sylvite_embedding_renorm_shape(weight, indices, kNaN, 2, &shape, nullptr),
            SYLVITE_INVALID_ARGUMENT);
  EXPECT_EQ(sylvite_embedding_renorm(nullptr, weight, indices, kNaN, 2, nullptr),
            SYLVITE_INVALID_ARGUMENT);
}

// A file that ends with these elements at the end of a page, mapped for reading only.
template <class T>
class MappedFile {
 public:
  explicit MappedFile(const std::vector<T>& elements) : bytes_(elements.size() * sizeof(T)) {
    std::FILE* const file = std::tmpfile();
    std::fseek(file, static_cast<long>(kFileBytes - bytes_), SEEK_SET);
    std::fwrite(elements.data(), 1, bytes_, file);
    std::fflush(file);
    mapping_ = mmap(nullptr, 2 * kFileBytes, PROT_READ, MAP_SHARED, fileno(file), 0);
    std::fclose(file);
  }
  ~MappedFile() { munmap(mapping_, 2 * kFileBytes); }

  [[nodiscard]] const T* data() const {
    return reinterpret_cast<const T*>(static_cast<const char*>(mapping_) + kFileBytes - bytes_);
  }

 private:
  static constexpr std::size_t kFileBytes = 1 << 20;
  std::size_t bytes_;
  void* mapping_;
};

TEST_P(Caller, TablesMayBeReadOnlyMappingsOfFiles) {
  constexpr std::int64_t kRows = 999, kWidth = 85, kBags = 333;
  constexpr auto k8Bit = sylvite::TableFormat::rowwise_8bit;
  const Values values = random_.reals({f64, {kRows * kWidth}}).values();
  const std::vector<float> table(values.begin(), values.end());
  std::vector<std::uint8_t> packed(kRows * (kWidth + 8));
  sylvite::pack_table({table, {kRows, kWidth}}, k8Bit, {packed, {kRows, kWidth + 8}});
  std::vector<int> rows(kRows);
  for (int i = 0; i < kRows; ++i) rows[i] = i * 7 % kRows;

  const auto results_from = [&](const float* floats, const std::uint8_t* codes, const int* named) {
    const sylvite::View weight(floats, {kRows, kWidth}), quantised(codes, {kRows, kWidth + 8});
    const sylvite::View indices(named, {kBags, 3});
    std::vector<float> pooled(kBags * kWidth), dots(kRows), products(kBags * kRows);
    const sylvite::View out(pooled, {kBags, kWidth});
    sylvite_context* const context = context_.get();
    sylvite::embedding_bag(weight, indices, std::nullopt, out, {}, context);
    sylvite::embedding_bag_backward(out, weight, indices, std::nullopt,
                                    {.per_sample_weights = {{dots, {kBags, 3}}}}, {}, context);
    sylvite::embedding_bag(quantised, indices, std::nullopt, out, {.table_format = k8Bit}, context);
    sylvite::matmul(out, weight, {products, {kBags, kRows}}, {.transpose_b = true}, context);
    return std::array{pooled, dots, products};
  };
  EXPECT_TRUE(
      results_from(MappedFile(table).data(), MappedFile(packed).data(), MappedFile(rows).data()) ==
      results_from(table.data(), packed.data(), rows.data()));
}

}  // namespace
}  // namespace sylvite_test
