// A tensor's type and sizes, which is all that an operator's checks and its shape function share.
// A size is a number, unknown (-1) or one of the caller's symbols (lower).
#pragma once

#include <sylvite/sylvite.h>

#include <cstdint>
#include <iosfwd>
#include <optional>

#include "runtime/core/dtype.h"
#include "runtime/core/small_vector.h"

namespace sylvite::runtime {

using Sizes = SmallVector<std::int64_t>;

// Halide's extents and strides are int32.
inline constexpr std::int64_t kMaxExtent = INT32_MAX;
// Kernels round an extent up to whole tiles, which must not overflow either.
inline constexpr std::int64_t kMaxTiledExtent = kMaxExtent - 4096;
// Of entries that are sorted or prepared, and of one launch's threads. Both get rounded up.
inline constexpr std::int64_t kMaxEntries = kMaxExtent - (1 << 16);

// Far beyond any memory, and low enough that sums of a few byte offsets fit int64.
inline constexpr double kMaxElements = 0x1p56;

inline constexpr std::int64_t kUnknownSize = SYLVITE_UNKNOWN_SIZE;

struct Shape {
  // Checks everything but the data, device and strides, which a shape function never reads.
  Shape(const char* name, const sylvite_tensor* tensor);
  Shape(const char* name, DType type, const Sizes& sizes) : name(name), type(type), sizes(sizes) {}

  const char* name;  // The argument's, for messages.
  DType type;
  Sizes sizes;

  [[nodiscard]] int rank() const { return sizes.size(); }
};

// A Shape or Tensor from an argument that may be null.
template <class T>
std::optional<T> read_optional(const char* name, const sylvite_tensor* tensor) {
  if (tensor == nullptr) return std::nullopt;
  return std::optional<T>(std::in_place, name, tensor);
}

sylvite_shape to_api(DType type, const Sizes& sizes);

constexpr bool is_number(std::int64_t size) { return size >= 0; }

// The size that two sizes have if they are equal; nothing if they cannot be.
std::optional<std::int64_t> unify(std::int64_t a, std::int64_t b);
// Likewise, but 1 stretches to the other.
std::optional<std::int64_t> broadcast(std::int64_t a, std::int64_t b);

// Throws if a tensor of these sizes is known to hold too many elements.
void check_count(const char* name, const Sizes& sizes);

void check_rank(const Shape& shape, int rank);

// Throws unless `shape` can have these sizes. Returns what is then known of them.
Sizes check_sizes(const Shape& shape, const Sizes& expected);

// Throws unless `shape`, lined up at its last dimension, can be expanded to these sizes.
void check_broadcasts_to(const Shape& shape, const Sizes& sizes);

// Throws unless `shape` has the type of `like`.
void check_type_of(const Shape& shape, const Shape& like);

std::ostream& operator<<(std::ostream& stream, const Sizes& sizes);

}  // namespace sylvite::runtime
