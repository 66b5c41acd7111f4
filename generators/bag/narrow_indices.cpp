// The first step for a chunk of bags on the CPU: copies its indices as int32, for the runtime to
// check by their largest.
#include "generators/bag/narrow_indices.h"

#include "generators/common/kernel_generator.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

class NarrowGenerator : public PlainGenerator<NarrowGenerator> {
 public:
  Input<Buffer<void, 1>> indices{"indices"};
  Output<Buffer<uint32_t, 1>> rows{"rows"};  // 2^31 or more for an index that does not fit.
  // Of the copy, which no other thread can change.
  Output<uint32_t> largest{"largest"};

  void configure() { indices.set_type(type); }

  void generate() {
    const Expr count = indices.dim(0).extent();
    Narrowing s;
    const Expr low = cast<uint32_t>(indices(s.entry));
    const Expr high = cast<uint32_t>(cast<int64_t>(indices(s.entry)) >> 32);
    rows(s.entry) = type.value().bits() == 32 ? low : select(high == 0, low, UInt(32).max());
    s.each_vector = RDom(0, (count + Narrowing::kLanes - 1) / Narrowing::kLanes);
    s.partial(s.entry) = cast<uint32_t>(0);
    const Expr first = min(likely(s.each_vector * Narrowing::kLanes), count - Narrowing::kLanes);
    s.partial(s.entry) = max(s.partial(s.entry), rows(first + s.entry));
    largest() = cast<uint32_t>(0);
    s.each_lane = RDom(0, Narrowing::kLanes);
    largest() = max(largest(), s.partial(s.each_lane));

    start_at_zero(indices, rows);
    rows.dim(0).set_extent(count);
    schedule_cpu(s, rows, largest);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::NarrowGenerator, narrow_indices)
