// What dispatch knows of a generated kernel: one line of generators/kernels.cmake.
#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/dtype.h"
#include "runtime/isa.h"

namespace sylvite::runtime {

struct KernelInfo {
  const char* name;
  std::string_view variant;
  std::string_view form;
  Isa isa;
  DType input;
  DType output;  // The same as `input`, unless the kernel's job is to convert.
  int tile_rows;
  int tile_vectors;
  int vector_bytes;

  [[nodiscard]] std::int64_t tile_bytes() const {
    return std::int64_t{tile_vectors} * vector_bytes;
  }
  [[nodiscard]] std::int64_t tile_columns() const {
    return tile_bytes() / accumulator_for(input).bytes();
  }
};

}  // namespace sylvite::runtime
