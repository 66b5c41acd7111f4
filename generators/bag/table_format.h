// How the bag's kernels load and decode a table's elements, before they pool them.
// docs/bags.md has the formats.
#pragma once

#include <Halide.h>

#include <functional>
#include <string>

#include "generators/common/fields.h"

namespace sylvite::generators {

class TableFormat {
 public:
  // Gives the element that is `further` on from another. LLVM joins the loads of a scale's bytes
  // only if that is added last, in 64 bits.
  using Row = std::function<Halide::Expr(const Halide::Expr& element, int further)>;

  // `form` is "codes8", "codes4" or, for floats, empty. Quantised rows are read as bytes or as
  // words.
  TableFormat(const std::string& form, Halide::Type stored);

  // Loading is apart from decoding, so that a schedule can start several rows' loads together.
  [[nodiscard]] Fields load(const Row& row, const Halide::Expr& column,
                            const Halide::Expr& width) const;
  [[nodiscard]] Halide::Expr decode(const Fields& loaded, const Halide::Expr& column) const;

  [[nodiscard]] int code_bits() const { return code_bits_; }  // 0 for floats.
  [[nodiscard]] int columns_per_element() const;
  [[nodiscard]] int trailer_bytes() const { return code_bits_; }  // Two f32, or two f16.

 private:
  int code_bits_;
  Halide::Type stored_;
};

}  // namespace sylvite::generators
