// Tensors whose sizes and strides suit vector loads, but whose first element does not.
#include "harness/calls/sample_calls.h"
#include "harness/fixture.h"

namespace sylvite_test {
namespace {

using Alignment = BackendTest;
SYLVITE_ON_BACKENDS(Alignment, kMatmulBackends);

// Dense, and `shift` elements past an aligned address.
Tensor shifted(Dtype dtype, const Shape& shape, std::int64_t shift) {
  const Tensor flat(dtype, {shift + element_count(shape)}, Layout::row_major, Fence::before);
  return flat.slice(0, shift, flat.size()).as_strided(shape, strides_for(shape, Layout::row_major));
}

TEST_P(Alignment, ToTheElementIsEnough) {
  Example example = {.random = random_, .batch = 64, .width = 64, .depth = 64, .index_dtype = i32};
  for (const Dtype dtype : kFloatTypes) {
    for (const auto& [input_shift, out_shift] : {std::pair{1, 0}, {0, 1}, {2, 2}}) {
      example.dtype = dtype;
      example.allocate = [shift = input_shift](Dtype type, const Shape& shape) {
        return shifted(type, shape, shift);
      };
      for (const AnyCall& call : every_example(example)) {
        const Tensor out = shifted(call->result_dtype(), call->inferred_shape(), out_shift);
        EXPECT_TRUE(call->on(context_).into(out).matches_reference());
      }
    }
  }
}

}  // namespace
}  // namespace sylvite_test
