// What a plan knows of a generated kernel: one line of a kernels.cmake in generators/.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "runtime/core/dtype.h"
#include "runtime/dispatch/target.h"

namespace sylvite::runtime {

// For a generator that does not vary in that way. The other generators' enums are in protocol/.
enum class OneVariant : std::uint8_t { all };
enum class OneForm : std::uint8_t { plain };

// What a kernel computes. Several may share a key, for other targets or with other tiles.
template <class Variant, class Form>
struct KernelKey {
  Variant variant{};
  Form form{};
  DType input;
  DType output = input;  // Differs only if the kernel rounds or widens.

  // Every call searches a table for its key, and field by field that takes twice as long.
  bool operator==(const KernelKey& other) const {
    static_assert(std::has_unique_object_representations_v<KernelKey>);
    return std::memcmp(this, &other, sizeof(other)) == 0;
  }
};

template <class Variant = OneVariant, class Form = OneForm>
struct KernelInfo : KernelKey<Variant, Form> {
  using Key = KernelKey<Variant, Form>;

  Target target;
  int tile_rows;
  int tile_vectors;
  int vector_bytes;
  const char* name;

  [[nodiscard]] const Key& key() const { return *this; }
  [[nodiscard]] std::int64_t tile_bytes() const {
    return std::int64_t{tile_vectors} * vector_bytes;
  }
  [[nodiscard]] std::int64_t tile_columns() const {
    return tile_bytes() / accumulator_for(this->input).bytes();
  }
};

}  // namespace sylvite::runtime
