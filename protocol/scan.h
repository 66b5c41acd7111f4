// What the generators and the runtime must agree on about a scan: the words by which the build
// lists its kernels, and the description of each form, from which both sides read.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "protocol/convert.h"

namespace sylvite::protocol {

// A kernel's input is elements in `columns`, `rows` or rows of aligned `vectors`, or else it is
// sums, of which the result is the `totals` or the `carries` that precede each.
enum class ScanJob : std::uint8_t { columns, rows, vectors, totals, carries };

// On CUDA a block can walk along its tiles and carry their sum, unless a tile is so short that one
// thread has all its steps, and never adds them up.
constexpr bool can_walk(int tile_steps) { return tile_steps > 16; }

// Tells apart the forms that share a table of kernels. A form with tables of its own is `plain`.
enum class ScanKind : std::uint8_t { plain, real, complex, shares, gradient };

// All of a form but its arithmetic, which is in generators/scan/scan_form.h.
//
// At each step a scan reads an element of every operand, adds a term to its running sum, and writes
// a value. An element or a value has one or more parts, as a complex number has two. The numbers
// that make up a sum are its fields.
struct ScanDescription {
  static constexpr int kMostFieldsAndValueParts = 10;

  ScanKind name = ScanKind::plain;
  ScanKind adder = name;  // The form whose kernels add up this one's sums.

  // One number for each operand. Plans follow the layout of the first operand and of the output.
  std::initializer_list<int> operand_parts;
  int value_parts = 1;

  std::initializer_list<double> empty_sum;  // One number for each field.
  // An initial state gives this many of the first fields. The others start as the empty sum's.
  int initial_fields = fields();
  // The values depend on this many of the first fields. The others serve only to join one sum to an
  // earlier one, so on the CPU a pass that gives values does not keep them.
  int value_fields = fields();

  // On the CPU, no value is then below the one before it, however the sums were rounded. Each scan
  // keeps its last value after its sum's fields. This is for values of one part.
  bool never_falls = false;

  // Without these kernels, the runtime copies rows into columns, and widens 16-bit floats.
  bool has_rows_on_cpu = false;
  bool has_16_bits_on_cuda = false;
  Overflow overflow = Overflow::to_infinity;  // Of an f16 value.

  [[nodiscard]] constexpr int operands() const { return static_cast<int>(operand_parts.size()); }
  [[nodiscard]] constexpr int parts_of(int operand) const { return operand_parts.begin()[operand]; }
  [[nodiscard]] constexpr int fields() const { return static_cast<int>(empty_sum.size()); }
  // How many numbers the CPU keeps for each scan.
  [[nodiscard]] constexpr int slots() const { return fields() + (never_falls ? 1 : 0); }
};

}  // namespace sylvite::protocol
