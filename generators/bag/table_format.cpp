#include "generators/bag/table_format.h"

#include <map>

#include "generators/common/elements.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

const std::map<std::string, int> kCodeBits = {{"", 0}, {"codes8", 8}, {"codes4", 4}};

}  // namespace

TableFormat::TableFormat(const std::string& form, Type stored)
    : code_bits_(kCodeBits.at(form)), stored_(stored) {}

int TableFormat::columns_per_element() const {
  return code_bits_ == 0 ? 1 : stored_.bits() / code_bits_;
}

Fields TableFormat::load(const Row& row, const Expr& column, const Expr& width) const {
  Fields loaded = {row(column / columns_per_element(), 0)};
  const int per_word = 32 / std::min(stored_.bits(), 32);
  for (int word = 0; word < trailer_bytes() / 4; ++word) {
    Fields elements(per_word);
    for (int i = 0; i < per_word; ++i) {
      elements[i] = row(width / columns_per_element(), word * per_word + i);
    }
    // LLVM makes one load of this. In a vectorised stage, concat_bits is built up byte by byte.
    Expr bits = cast<uint32_t>(elements[0]);
    for (int i = 1; i < per_word; ++i) {
      bits = bits | cast<uint32_t>(elements[i]) << (i * stored_.bits());
    }
    loaded.push_back(bits);
  }
  return loaded;
}

Expr TableFormat::decode(const Fields& loaded, const Expr& column) const {
  if (code_bits_ == 0) return widen(loaded[0]);
  const Expr shift = cast<uint32_t>(column % columns_per_element() * code_bits_);
  const Expr code = (cast<uint32_t>(loaded[0]) >> shift) & ((1 << code_bits_) - 1);
  const auto trailer = [&](int i) {
    if (code_bits_ == 8) return reinterpret<float>(loaded[1 + i]);
    return widen(reinterpret(Float(16), cast<uint16_t>(loaded[1] >> (16 * i))));
  };
  return cast<float>(cast<int32_t>(code)) * trailer(0) + trailer(1);
}

}  // namespace sylvite::generators
