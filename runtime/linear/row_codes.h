// Quantises a few f32 rows to int8, each with a symmetric scale of its own. Packing does that to
// the weight, and each call to its input.
#pragma once

#include <array>
#include <cstdint>

#include "protocol/linear.h"
#include "runtime/core/layout.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

class RowCodes {
 public:
  // Finds the scales. Each row is `depth` adjacent elements.
  RowCodes(Worker& worker, Elements first, Axis rows, std::int64_t depth);

  // The codes of `count` elements from `begin` on, as int8 or int16, in rows of whole runs.
  void write(Worker& worker, std::int64_t begin, std::int64_t count, Elements codes, int offset);

  std::array<float, protocol::kMostLinearRows> scales;
  std::array<std::int32_t, protocol::kMostLinearRows> excess;  // Of the codes written last.

 private:
  Elements first_;
  Axis rows_;
  std::array<float, protocol::kMostLinearRows> inverses_;
};

}  // namespace sylvite::runtime
