// Creating a context, and holding it to an instruction set.
#include "support/fixture.h"
#include "support/sample_calls.h"

namespace sylvite_test {
namespace {

Outcome create(sylvite_context_options options) {
  options.struct_size = sizeof options;
  sylvite_context* context = nullptr;
  Outcome outcome = sylvite_context_create(&options, &context);
  EXPECT_EQ(context != nullptr, outcome.status == SYLVITE_OK);
  sylvite_context_destroy(context);
  return outcome;
}

TEST(ContextCreate, TakesNullOptions) {
  sylvite_context* context = nullptr;
  ASSERT_TRUE(succeeded(sylvite_context_create(nullptr, &context)));
  EXPECT_STREQ(sylvite_context_last_kernel(context), "");
  sylvite_context_destroy(context);
}

// Otherwise a wrong refusal would pass for a skipped backend.
TEST(ContextCreate, AcceptsJustTheInstructionSetsOfThisProcessor) {
  const auto status_if = [](bool present) { return present ? SYLVITE_OK : SYLVITE_UNSUPPORTED; };
  EXPECT_EQ(create({.isa = SYLVITE_ISA_BASELINE}).status, SYLVITE_OK);
  EXPECT_EQ(create({.isa = SYLVITE_ISA_AVX2}).status,
            status_if(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")));
  EXPECT_EQ(create({.isa = SYLVITE_ISA_AVX512}).status,
            status_if(__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl")));
}

TEST(ContextCreate, RefusesBadOptions) {
  EXPECT_TRUE(failed(create({.threads = -3}), SYLVITE_INVALID_ARGUMENT, {"threads", "-3"}));
  EXPECT_TRUE(failed(create({.isa = 99}), SYLVITE_INVALID_ARGUMENT, {"isa", "99"}));
  EXPECT_TRUE(
      failed(sylvite_context_create(nullptr, nullptr), SYLVITE_INVALID_ARGUMENT, {"context"}));
}

TEST(ContextCreate, RefusesHalfAnAllocator) {
  const auto allocate = [](void*, std::size_t, std::size_t) -> void* { return nullptr; };
  const auto deallocate = [](void*, void*) {};
  EXPECT_TRUE(failed(create({.allocate = allocate}), SYLVITE_INVALID_ARGUMENT, {"deallocate"}));
  EXPECT_TRUE(failed(create({.deallocate = deallocate}), SYLVITE_INVALID_ARGUMENT, {"allocate"}));
}

TEST(Version, IsTheProjects) { EXPECT_STREQ(sylvite_version(), SYLVITE_PROJECT_VERSION); }

using LastKernel = BackendTest;
SYLVITE_ON_EVERY_BACKEND(LastKernel);

TEST_P(LastKernel, NamesTheForcedInstructionSet) {
  for (const auto& call : sample_calls(f32, random_)) {
    ASSERT_TRUE(succeeded(call->on(context_).run()));
    EXPECT_NE(context_.last_kernel().find(GetParam().name), std::string::npos)
        << context_.last_kernel() << " ran " << call->describe();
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
