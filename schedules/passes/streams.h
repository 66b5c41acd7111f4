// Tells a schedule which buffers a stage walks through, so that it can have them transposed or
// prefetched without being told of each. This reads the algorithm, and changes nothing.
#pragma once

#include <Halide.h>

#include <vector>

namespace sylvite::generators {

struct Stream {
  Halide::OutputImageParam buffer;
  int dimension;  // That along which it is walked.

  // A constant, if the buffer has been constrained to one.
  [[nodiscard]] Halide::Expr stride() const;
  [[nodiscard]] bool is_contiguous() const;
  bool operator==(const Stream& other) const { return buffer.name() == other.buffer.name(); }
};

// The buffers that the last definition of `stage` reads, by itself or through Funcs that are still
// inlined, with its own first two coordinates as two of theirs. Each is walked along the second. A
// buffer that is also read in any other way is left out.
std::vector<Stream> streams_read_by(const Halide::Func& stage);

}  // namespace sylvite::generators
