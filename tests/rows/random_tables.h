// Tables for the random calls of the descriptors, here and in the bag's room.
#pragma once

#include <cstdint>

#include "harness/calls/random_calls.h"
#include "rows/quantised_table.h"

namespace sylvite_test {

inline Shape table_shape(RandomCall& any) {
  return {1 + any.random.size(50), any.random.size(300)};
}

inline Tensor packed_table(RandomCall& any, const Shape& shape, std::int32_t format) {
  Tensor packed = any.mischief.distinct(u8, {shape[0], packed_width(format, shape[1])});
  const bool is_table = packed.dtype() == u8 && packed.shape().size() == 2 &&
                        packed.shape()[1] >= packed_width(format, 0);
  return is_table ? packed_integers(any.random, packed, format) : packed.fill(0);
}

}  // namespace sylvite_test
