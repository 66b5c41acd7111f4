// Two scans that the library does not have, described as an operator would describe its own. The
// tests of the scan's pipelines and of its drivers run them.
#pragma once

#include "protocol/scan.h"

namespace sylvite::protocol {

// h[t] = a[t] * h[t - 1] + b[t], from the operands a and b. A sum is h and the product of the a's,
// and an initial state gives h alone.
inline constexpr ScanDescription kRecurrence{
    .operand_parts = {1, 1}, .empty_sum = {0, 1}, .initial_fields = 1, .has_rows_on_cpu = true};

// h * gate + bias, from a, b, gate and bias.
inline constexpr ScanDescription kGatedRecurrence{.operand_parts = {1, 1, 1, 1},
                                                  .empty_sum = {0, 1},
                                                  .initial_fields = 1,
                                                  .has_rows_on_cpu = true};

}  // namespace sylvite::protocol

namespace sylvite {

// The operands' values. They are small whole numbers, so every result is exact. No a is 0, so the
// initial state shows at every step, and the a's differ in sign, so the order of the steps does.
inline float scrambled(int lane, int step, int slab, unsigned seed, unsigned count) {
  const unsigned mixed = (lane * 7919U + step * 104729U + slab * 613U + seed) * 2654435761U;
  return static_cast<float>((mixed ^ mixed >> 15) * 2246822519U / 65536 % count);
}
inline float a_at(int lane, int step, int slab) {
  return 2 * scrambled(lane, step, slab, 1, 2) - 1;
}
inline float b_at(int lane, int step, int slab) { return scrambled(lane, step, slab, 2, 7) - 3; }
inline float gate_at(int lane, int step, int slab) { return scrambled(lane, step, slab, 3, 5) + 1; }
inline float bias_at(int lane, int step, int slab) { return scrambled(lane, step, slab, 4, 90); }
inline float initial_at(int lane, int slab) { return scrambled(lane, 0, slab, 5, 50) + 10; }

}  // namespace sylvite
