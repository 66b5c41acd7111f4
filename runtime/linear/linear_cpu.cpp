// linear on the CPU, with an ordinary weight. Each task packs some of its columns and goes on as
// with a packed one. Where packing would not pay, the product engine reads the weight as it is.
#include <algorithm>

#include "runtime/linear/linear.h"

namespace sylvite::runtime {

namespace {

using enum LinearPlan::Part;
using protocol::kStripColumns;

bool pays_to_pack(Call& call, const LinearPlan& plan) {
  constexpr std::int64_t kFewestRows = 8, kLongestSum = 1 << 13;
  const bool has_blas =
      call.worker().blas != nullptr && call.matmul_backend() != MatmulBackend::kernels;
  Loops<kParts> rows = plan.rows;
  return !has_blas && take_longest(rows).extent >= kFewestRows &&
         plan.columns.extent >= protocol::kPanelColumns && plan.depth.extent > 0 &&
         plan.depth.extent <= kLongestSum;
}

const char* pack_and_multiply(Worker& leader, const LinearPlan& plan, const PlainWeight& weight) {
  constexpr std::int64_t kCachedBytes = 384 << 10;
  const DType type = weight.first.type;
  const bool in_pairs = type == bf16 && has_bf16_dots(leader.target.isa);
  const PackedWeight strip{in_pairs ? WeightFormat::bf16 : WeightFormat::floats, type,
                           kStripColumns, plan.depth.extent};
  const std::int64_t strips = ceil_div(plan.columns.extent, kStripColumns);
  const std::int64_t fewest = ceil_div(strips, ceil_div(kCachedBytes, strip.body_bytes()));
  leader.expect_work(static_cast<double>(iterations(plan.rows) + 16) *
                     static_cast<double>(strips * strip.steps()) * 0.6);
  const std::int64_t groups = std::min(round_up(fewest, leader.threads()), strips);

  const char* kernel = "";
  const auto multiply_group = [&](Worker& worker, std::int64_t i) {
    const std::int64_t first = strips * i / groups * kStripColumns;
    PackedWeight packed = strip;
    packed.columns =
        std::min(strips * (i + 1) / groups * kStripColumns, plan.columns.extent) - first;
    const Lease body(worker.scratch, u8, packed.body_bytes());
    packed.place_body(body.data);
    pack_body(worker, {weight.first + first * weight.columns.stride, weight.columns, weight.depth},
              packed);

    LinearPlan part = plan;
    part.advance(plan.columns.at(first));
    part.columns.extent = packed.columns;
    const char* const name = linear_packed(worker, part, packed);
    if (i == 0) kernel = name;
  };
  // If the groups cannot be shared out evenly, the threads share each one's rows.
  if (groups % leader.threads() == 0) {
    leader.parallel_for(groups, multiply_group);
  } else {
    leader.outer_for(groups, multiply_group);
  }
  return kernel;
}

}  // namespace

void linear_cpu(Call& call, LinearPlan plan, const PlainWeight& weight) {
  if (plan.has_epilogue() && pays_to_pack(call, plan)) {
    return call.report_kernel(pack_and_multiply(call.worker(), plan, weight));
  }
  std::optional<StandIn> sums;
  multiply_apart(call, plan, weight, /*allow_tf32=*/false, sums);
  if (!plan.has_epilogue()) return;
  linear_packed(call.worker(), plan,
                {WeightFormat::floats, weight.first.type, plan.columns.extent, 0});
}

}  // namespace sylvite::runtime
