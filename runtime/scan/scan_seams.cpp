#include "runtime/scan/scan_seams.h"

#include <cstring>
#include <limits>

namespace sylvite::runtime {

namespace {

// Floats of every width are compared by their bits, as a sign and a size.
template <class Bits>
void mend(Elements values, Axis steps, std::int64_t segment_length, Bits infinity) {
  const auto place = [&](std::int64_t step) { return (values + step * steps.stride).data; };
  const auto size = [](Bits bits) -> Bits { return bits & std::numeric_limits<Bits>::max(); };
  const auto rank = [&](Bits bits) { return bits < 0 ? -size(bits) : size(bits); };
  const auto falls = [&](std::int64_t step) {
    Bits before = 0, own = 0;
    std::memcpy(&before, place(step - 1), sizeof(Bits));
    std::memcpy(&own, place(step), sizeof(Bits));
    const bool is_nan = size(own) > infinity;
    return !is_nan && rank(own) < rank(before);
  };
  for (std::int64_t seam = segment_length; seam < steps.extent; seam += segment_length) {
    for (std::int64_t step = seam; step < steps.extent && falls(step); ++step) {
      std::memcpy(place(step), place(step - 1), sizeof(Bits));
    }
  }
}

}  // namespace

void mend_seams(Elements values, Axis steps, std::int64_t segment_length) {
  if (values.type == f64) return mend<std::int64_t>(values, steps, segment_length, 0x7ffLL << 52);
  if (values.type == f32) return mend<std::int32_t>(values, steps, segment_length, 0xff << 23);
  mend<std::int16_t>(values, steps, segment_length, values.type == f16 ? 0x7c00 : 0x7f80);
}

}  // namespace sylvite::runtime
