// Creating a context, and holding it to an instruction set.
#include <sys/auxv.h>

#include <algorithm>
#include <array>

#include "harness/calls/sample_calls.h"
#include "harness/failure.h"
#include "harness/fixture.h"
#include "harness/limits.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {
namespace {

TEST(ContextCreate, TakesNullOptions) {
  sylvite_context* context = nullptr;
  ASSERT_TRUE(succeeded(sylvite_context_create(nullptr, &context)));
  EXPECT_STREQ(sylvite_context_last_kernel(context), "");
  sylvite_context_destroy(context);
}

// Otherwise a wrong refusal would pass for a skipped backend.
TEST(ContextCreate, AcceptsJustTheInstructionSetsOfThisProcessor) {
  const auto status_if = [](bool present) { return present ? SYLVITE_OK : SYLVITE_UNSUPPORTED; };
  EXPECT_EQ(try_to_create({.isa = SYLVITE_ISA_BASELINE}).status, SYLVITE_OK);
#ifdef __aarch64__
  EXPECT_EQ(try_to_create({.isa = SYLVITE_ISA_AVX2}).status, status_if(false));
  EXPECT_EQ(try_to_create({.isa = SYLVITE_ISA_NEON_DOT}).status,
            status_if((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0));
#else
  EXPECT_EQ(try_to_create({.isa = SYLVITE_ISA_NEON_DOT}).status, status_if(false));
  EXPECT_EQ(try_to_create({.isa = SYLVITE_ISA_AVX2}).status,
            status_if(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")));
  EXPECT_EQ(try_to_create({.isa = SYLVITE_ISA_AVX512}).status,
            status_if(__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl")));
#endif
}

TEST(ContextCreate, RefusesBadOptions) {
  EXPECT_TRUE(failed(try_to_create({.threads = -3}), SYLVITE_INVALID_ARGUMENT, {"threads", "-3"}));
  EXPECT_TRUE(failed(try_to_create({.isa = 99}), SYLVITE_INVALID_ARGUMENT, {"isa", "99"}));
  EXPECT_TRUE(failed(try_to_create({.matmul_backend = 3}), SYLVITE_INVALID_ARGUMENT,
                     {"matmul_backend", "3"}));
  EXPECT_TRUE(
      failed(sylvite_context_create(nullptr, nullptr), SYLVITE_INVALID_ARGUMENT, {"context"}));
}

TEST(ContextCreate, RefusesHalfAnAllocator) {
  const auto allocate = [](void*, std::size_t, std::size_t) -> void* { return nullptr; };
  const auto deallocate = [](void*, void*) {};
  EXPECT_TRUE(
      failed(try_to_create({.allocate = allocate}), SYLVITE_INVALID_ARGUMENT, {"deallocate"}));
  EXPECT_TRUE(
      failed(try_to_create({.deallocate = deallocate}), SYLVITE_INVALID_ARGUMENT, {"allocate"}));
}

TEST(ContextCreate, RefusesOtherDevices) {
  EXPECT_TRUE(failed(try_to_create({.device = {7, 0}}), SYLVITE_UNSUPPORTED, {"device", "7"}));
}

TEST(ContextCreate, RefusesALibraryThatIsNoCblas) {
  EXPECT_TRUE(failed(try_to_create({.blas_library = "libabsent.so"}), SYLVITE_UNSUPPORTED,
                     {"libabsent.so"}));
  EXPECT_TRUE(failed(try_to_create({.blas_library = "libm.so.6"}), SYLVITE_UNSUPPORTED,
                     {"libm.so.6", "cblas_sgemm"}));
}

TEST(ContextCreate, RefusesToForceABlasThatItWasNotGiven) {
  EXPECT_TRUE(failed(try_to_create({.matmul_backend = SYLVITE_MATMUL_BLAS}),
                     SYLVITE_INVALID_ARGUMENT, {"blas_library"}));
}

TEST(Limit, OfThreads) {
  expect_under_caps([] {
    require(
        failed(try_to_create({.threads = 4097}), SYLVITE_INVALID_ARGUMENT, {"threads", "4096"}));
    require(succeeded(try_to_create({.threads = 4096})));
  });
}

TEST(CpuContext, HasNoStream) {
  const Context context(kBaseline);
  int stream = 0;
  EXPECT_TRUE(failed(sylvite_context_set_stream(context.get(), &stream), SYLVITE_INVALID_ARGUMENT,
                     {"stream"}));
  EXPECT_TRUE(succeeded(sylvite_context_set_stream(context.get(), nullptr)));
  EXPECT_TRUE(succeeded(sylvite_context_synchronize(context.get())));
}

TEST(Version, IsTheProjects) { EXPECT_STREQ(sylvite_version(), SYLVITE_PROJECT_VERSION); }

using LastKernel = BackendTest;
SYLVITE_ON_BACKENDS(LastKernel, kKernelBackends);

TEST_P(LastKernel, NamesTheForcedInstructionSet) {
  for (const Descriptor& op : every_operator()) {
    for (const auto& call : large_calls(op, f32, random_)) {
      ASSERT_TRUE(succeeded(call->on(context_).run()));
      const bool shares_avx2 =
          GetParam().isa == SYLVITE_ISA_AVX512 &&
          std::ranges::any_of(op.kernels_without_avx512,
                              [&](const auto& word) { return context_.last_kernel_has(word); });
      // Arm's later set adds no kernel for f32.
      const char* const own = kOnArm ? kBaseline.name : GetParam().name;
      EXPECT_TRUE(context_.last_kernel_has(shares_avx2 ? "avx2" : own))
          << context_.last_kernel() << " ran " << call->describe();
    }
  }
}

TEST_P(LastKernel, IsEmptyAfterACallThatNeededNone) {
  ASSERT_TRUE(logcumsumexp(random_.reals({f32, {100}})).matches_reference());
  EXPECT_NE(context_.last_kernel(), "");
  ASSERT_TRUE(logcumsumexp({f32, {0}}).matches_reference());
  EXPECT_EQ(context_.last_kernel(), "");
}

}  // namespace
}  // namespace sylvite_test
