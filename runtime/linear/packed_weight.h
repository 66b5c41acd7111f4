// The stored format of linear's packed weights, which docs/products.md sets out. A call reads the
// header once, and from then on trusts only its own copy.
#pragma once

#include <sylvite/sylvite.h>

#include <cstddef>
#include <cstdint>

#include "protocol/linear.h"
#include "runtime/core/layout.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

enum class WeightFormat : std::uint8_t {
  floats = SYLVITE_WEIGHT_FLOAT,
  bf16 = SYLVITE_WEIGHT_BF16,
  int8 = SYLVITE_WEIGHT_INT8
};

// An ordinary weight, as (N, K).
struct PlainWeight {
  Elements first;
  Axis columns, depth;
};

// The *body* is what follows the header: int8's scales, and then the panels.
struct PackedWeight {
  static constexpr std::int64_t kHeaderBytes = 64;

  WeightFormat format;
  DType input_type;
  std::int64_t columns, depth;  // N and K.
  float* scales = nullptr;
  std::byte* first_panel = nullptr;

  // Throws unless `bytes` is a whole packed weight of a version that this release knows.
  static PackedWeight from_header(const Tensor& bytes);
  void write_header(Elements bytes, std::int64_t stride) const;

  // A panel has a word for each of its columns, at each step.
  [[nodiscard]] DType word_type() const { return input_type == f64 ? f64 : f32; }
  [[nodiscard]] std::int64_t terms_in_word() const { return 1 << static_cast<int>(format); }
  [[nodiscard]] std::int64_t steps() const { return ceil_div(depth, terms_in_word()); }
  [[nodiscard]] std::int64_t panels() const { return ceil_div(columns, protocol::kPanelColumns); }
  [[nodiscard]] std::int64_t step_bytes() const {
    return protocol::kPanelColumns * word_type().bytes();
  }
  [[nodiscard]] std::int64_t panel_bytes() const { return steps() * step_bytes(); }
  [[nodiscard]] std::int64_t body_bytes() const;
  // With the header. A double, since the sizes may be anything.
  [[nodiscard]] double stored_bytes() const;

  // Whether a kernel can use the body where it lies in `bytes`.
  [[nodiscard]] bool is_addressable(const Tensor& bytes) const;
  void place_body(std::byte* body);
};

// Fills the body of `to`, which has been placed.
void pack_body(Worker& leader, const PlainWeight& from, const PackedWeight& to);

}  // namespace sylvite::runtime
