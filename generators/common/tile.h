// The shape that a line of a kernels.cmake gives a kernel. The generator passes it to the schedule.
#pragma once

namespace sylvite::generators {

// The block of values that a CPU schedule keeps in registers.
struct Tile {
  int rows;
  int vectors;  // In each row.
  int lanes;    // In each vector.

  [[nodiscard]] int columns() const { return vectors * lanes; }
};

}  // namespace sylvite::generators
