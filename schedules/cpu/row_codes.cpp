#include "generators/product/row_codes.h"

#include "protocol/linear.h"

namespace sylvite::generators {

using namespace Halide;
using protocol::kCodeRun;

void schedule_cpu_codes(Func codes, Func in_order) {
  const Var k = codes.args()[0], run("run"), member("member");
  codes.split(k, run, k, kCodeRun, TailStrategy::RoundUp);
  if (!in_order.defined()) {
    codes.vectorize(k);
    return;
  }
  codes.split(k, k, member, 4).unroll(member).vectorize(k);
  in_order.compute_at(codes, run).store_in(MemoryType::Register).vectorize(k, kCodeRun);
}

}  // namespace sylvite::generators
