// Each pass fails the build when it would change nothing, and when what it assumes is untrue.
#include <Halide.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "generators/common/kernel_generator.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/cuda/cheap_indices.h"
#include "schedules/passes/cuda/hoisting.h"
#include "schedules/passes/cuda/shared_launch.h"
#include "schedules/passes/cuda/wide_access.h"
#include "schedules/passes/fission.h"
#include "schedules/passes/intrinsics.h"
#include "schedules/passes/prefetch.h"
#include "schedules/passes/transpose.h"
#include "schedules/passes/unmasking.h"

namespace sylvite::generators {
namespace {

using namespace Halide;
using testing::HasSubstr;

class Passes : public testing::Test {
 protected:
  Passes() { start_at_zero(input_, other_, indices_); }

  // Lowers the pipeline, with the passes that `add` gives it. Empty if nothing fails.
  std::string failure(const std::function<void(Pipeline&)>& add, const char* features = "") {
    Pipeline pipeline(out_);
    start_at_zero(out_.output_buffers().front());
    add(pipeline);
    try {
      pipeline.compile_to_module(pipeline.infer_arguments(), "tested",
                                 Target(std::string("x86-64-linux-avx2-large_buffers") + features));
    } catch (const CompileError& error) {
      return error.what();
    }
    return "";
  }

  void in_squares(int across = 8) { out_.tile(x_, y_, lane_, across_, 8, across).vectorize(lane_); }
  void on_threads(const Var& loop) {
    out_.gpu_tile(loop, Var(), Var(), 32, TailStrategy::GuardWithIf);
  }
  static void by_columns(ImageParam& buffer) {
    buffer.dim(0).set_stride(Expr()).dim(1).set_stride(1);
  }

  ImageParam input_{Float(32), 2, "input"}, other_{Float(32), 2, "other"};
  ImageParam indices_{Int(32), 1, "indices"};
  Var x_{"x"}, y_{"y"}, lane_{"lane"}, across_{"across"};
  Func out_{"out"};
};

constexpr const char* kCuda = "-cuda-cuda_capability_80";

TEST_F(Passes, FailIfTheyChangeNothing) {
  out_(x_, y_) = input_(x_, y_);
  const std::map<std::string, std::function<void(Pipeline&)>> passes = {
      {"keep_pages_wide", [](Pipeline& p) { keep_pages_wide(p, 20); }},
      {"merge_repeated_branches", merge_repeated_branches},
      {"prefetch_gathered_rows",
       [&](Pipeline& p) { prefetch_gathered_rows(p, {"absent", input_, indices_, 8}); }},
      {"prefetch_whole_rows",
       [&](Pipeline& p) { prefetch_whole_rows(p, {"absent", input_, indices_, 8}); }},
      {"prefetch_streams", [&](Pipeline& p) { prefetch_streams(p, input_, 64); }},
      {"split_off_results", [](Pipeline& p) { split_off_results(p, "absent", 8, {}, {}); }},
      {"transpose_loads", [&](Pipeline& p) { transpose_loads(p, {input_}, "absent"); }},
      {"transpose_stores",
       [&](Pipeline& p) { transpose_stores(p, out_.output_buffer(), "absent", 8); }},
      {"trim_to_condition", [](Pipeline& p) { trim_to_condition(p, "absent"); }},
      {"try_whole_vectors_first", try_whole_vectors_first},
      {"use_128_bit_accesses", use_128_bit_accesses},
      {"use_cheap_indices", use_cheap_indices}};
  for (const auto& [name, add] : passes)
    EXPECT_THAT(failure(add), HasSubstr(name + " changed nothing"));
}

TEST_F(Passes, ALaunchIsSharedOnlyWithOneBlockOfTheSameSize) {
  const auto sharing = [&](int extent, int threads) {
    Func guest("guest");
    guest(x_) = x_;
    guest.compute_root().bound(x_, 0, extent).gpu_tile(x_, Var(), Var(), threads);
    out_ = Func();
    out_(x_, y_) = guest(x_ % extent);
    on_threads(x_);
    return failure([&](Pipeline& p) { run_in_first_block(p, guest.name()); }, kCuda);
  };
  EXPECT_THAT(sharing(64, 32), HasSubstr("the guest is a single block"));
  EXPECT_THAT(sharing(64, 64), HasSubstr("all blocks are of one size"));
}

TEST_F(Passes, TransposingGivesEachLoadItsOwnSquare) {
  by_columns(input_);
  by_columns(other_);
  out_(x_, y_) = input_(x_, y_) + 100 * input_(x_ + 8, y_) + 10000 * other_(x_, y_);
  in_squares();
  Pipeline pipeline(out_);
  transpose_loads(pipeline, {input_, other_}, across_.name());

  const auto value = [](int x, int y) { return static_cast<float>((x * 17 + y) % 97); };
  input_.set(Buffer<float>(std::vector{28, 19}, std::vector{1, 0}).fill(value));
  other_.set(Buffer<float>(std::vector{20, 19}, std::vector{1, 0}).fill([&](int x, int y) {
    return value(y, x);
  }));
  const Buffer<float> out = pipeline.realize({20, 19});
  out.for_each_element([&](int x, int y) {
    ASSERT_EQ(out(x, y), value(x, y) + 100 * value(x + 8, y) + 10000 * value(y, x));
  });
}

TEST_F(Passes, TransposingRefusesASourceThatIsNotContiguousAcross) {
  out_(x_, y_) = input_(x_, y_);
  allow_any_strides(input_);
  in_squares();
  EXPECT_THAT(failure([&](Pipeline& p) { transpose_loads(p, {input_}, across_.name()); }),
              HasSubstr("transpose_loads assumes that input is contiguous along"));
  EXPECT_THAT(
      failure([&](Pipeline& p) { transpose_stores(p, out_.output_buffer(), across_.name(), 8); }),
      HasSubstr("is contiguous along"));
}

TEST_F(Passes, TransposingRefusesWhatIsNotASquare) {
  by_columns(input_);
  out_(x_, y_) = input_(x_, y_);
  in_squares(4);
  EXPECT_THAT(failure([&](Pipeline& p) { transpose_loads(p, {input_}, across_.name()); }),
              HasSubstr("the loop is as long as the vector"));
  EXPECT_THAT(
      failure([&](Pipeline& p) { transpose_stores(p, out_.output_buffer(), across_.name(), 8); }),
      HasSubstr("made of whole squares"));
}

TEST_F(Passes, PrefetchingRefusesRowsThatNoIndexNames) {
  out_(x_, y_) = input_(x_, y_);
  out_.vectorize(x_, 8);
  EXPECT_THAT(
      failure([&](Pipeline& p) { prefetch_gathered_rows(p, {x_.name(), input_, indices_, 8}); }),
      HasSubstr("the loop finds its row in indices"));
}

TEST_F(Passes, SplittingRefusesAStateThatMoves) {
  const RDom step(1, 8, "step");
  out_(x_, y_) = {undef<float>(), undef<float>()};
  const Expr sum = out_(x_, step - 1)[0] + input_(x_, step);
  out_(x_, step) = {sum, sqrt(sum)};
  out_.update().reorder(x_, step).vectorize(x_, 8, TailStrategy::RoundUp).reorder(step, x_);
  const auto split = [&](int length) {
    return failure([&](Pipeline& p) {
      split_off_results(p, step.x.name(), length, {out_.output_buffers()[0]},
                        {out_.output_buffers()[1]});
    });
  };
  EXPECT_THAT(split(8), HasSubstr("stays in one place"));
  EXPECT_THAT(split(4), HasSubstr("no longer than it was told"));
}

TEST_F(Passes, TrimmingRefusesALoopWithNoEnd) {
  RDom each(0, 100, "each");
  each.where(indices_(each) > 0);
  out_(x_) += input_(x_, each);
  EXPECT_THAT(failure([&](Pipeline& p) { trim_to_condition(p, each.x.name()); }),
              HasSubstr("the condition gives the loop an end"));
}

TEST_F(Passes, MergingRefusesABranchThatChangesItsCondition) {
  RDom each(0, 4, "each");
  out_(x_) = input_(x_, 0);
  each.where(out_(x_) < 10);
  out_(x_) += input_(x_, each);
  out_.update().unroll(each);
  EXPECT_THAT(failure(merge_repeated_branches),
              HasSubstr("no branch writes what its condition reads"));
}

TEST_F(Passes, CheapDivisionRefusesADividendThatMayBeNegative) {
  out_(x_) = indices_(x_) / indices_.width();
  on_threads(x_);
  EXPECT_THAT(failure(use_cheap_indices, kCuda), HasSubstr("no dividend can be negative"));
}

TEST_F(Passes, CheapDivisionRefusesADivisorThatMayBeZero) {
  out_(x_) = x_ / max(indices_(x_), 0);
  on_threads(x_);
  EXPECT_THAT(failure(use_cheap_indices, kCuda), HasSubstr("every divisor is above 0"));
}

TEST_F(Passes, CheapDivisionTakesWhatItCanProve) {
  out_(x_) = max(indices_(x_), 0) / indices_.width();
  on_threads(x_);
  EXPECT_EQ(failure(use_cheap_indices, kCuda), "");
}

TEST_F(Passes, KeepingAddressesRefusesALoopThatIsInNoThread) {
  out_(x_) = indices_(x_);
  EXPECT_THAT(failure([&](Pipeline& pipeline) { keep_addresses_inside(pipeline, x_.name()); }),
              HasSubstr("each thread runs the loop"));
}

TEST_F(Passes, WideAccessesRefuseAMask) {
  out_(x_, y_) = input_(x_, y_);
  out_.vectorize(x_, 4, TailStrategy::Predicate);
  EXPECT_THAT(failure(use_128_bit_accesses), HasSubstr("is masked"));
}

TEST_F(Passes, WideAccessesRefuseAVectorThatIsOutOfLine) {
  out_(x_) = indices_(x_ + 1);
  out_.vectorize(x_, 4, TailStrategy::RoundUp);
  EXPECT_THAT(failure(use_128_bit_accesses), HasSubstr("each vector of indices is aligned"));
}

}  // namespace
}  // namespace sylvite::generators
