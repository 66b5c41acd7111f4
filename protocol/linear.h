// What linear's kernels and its runtime agree on. docs/products.md has the stored layout of a
// weight.
#pragma once

#include <cstdint>

namespace sylvite::protocol {

// In the order of SYLVITE_ACTIVATION_*.
enum class Activation : std::uint8_t { none, relu, gelu, gelu_tanh, silu, sigmoid };

// How a kernel multiplies a packed weight. A column's bf16 values or int8 codes come in 32-bit
// words. Dot-product instructions take a whole word, and other processors one half after the other.
enum class LinearForm : std::uint8_t { plain, bf16_halves, bf16_pairs, int8_halves, int8_quads };

// How many of the sum's terms share a word, and how many of those one instruction takes.
constexpr int terms_in_word(LinearForm form) {
  if (form == LinearForm::plain) return 1;
  return form == LinearForm::bf16_halves || form == LinearForm::bf16_pairs ? 2 : 4;
}
constexpr int group_size(LinearForm form) {
  const bool in_halves = form == LinearForm::bf16_halves || form == LinearForm::int8_halves;
  return terms_in_word(form) / (in_halves ? 2 : 1);
}
constexpr bool is_int8(LinearForm form) { return terms_in_word(form) == 4; }

// A panel is this many of the result's columns, and a kernel takes a strip of panels at a time.
inline constexpr int kPanelColumns = 16;
inline constexpr int kStripColumns = 4 * kPanelColumns;
// In one call of a kernel.
inline constexpr int kMostLinearRows = 96;
// A call of up to this many columns takes them a panel at a time, and not a strip.
inline constexpr int kMostNarrowColumns = 2 * kPanelColumns;

// A row's largest size becomes this code. Any smaller size than the second would have no inverse.
inline constexpr float kLargestCode = 127, kLeastRowSize = 0x1p-120F;
// An int8 weight's codes are stored with this added, since VNNI takes one operand unsigned.
inline constexpr int kWeightCodeOffset = 128;
// A row of codes is written in whole runs of this many.
inline constexpr int kCodeRun = 16;

}  // namespace sylvite::protocol
