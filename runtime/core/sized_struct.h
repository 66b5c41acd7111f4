// How a call reads its options. The API's structs begin with their own size, so that a caller built
// against another release's header still works.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include "runtime/core/error.h"

namespace sylvite::runtime {

inline std::size_t checked_struct_size(const char* name, std::size_t size) {
  constexpr std::size_t kImplausible = 4096;
  if (size < sizeof size || size > kImplausible || size % sizeof size != 0) {
    invalid(name, "->struct_size is ", size, ", but it must be the sizeof the struct");
  }
  return size;
}

// Fields that the caller's struct lacks get their defaults. Those that ours lacks must be unset.
template <class Options>
Options read_options(const Options* given, const char* name = "options") {
  Options options{};
  if (given == nullptr) return options;
  const std::span bytes(reinterpret_cast<const std::byte*>(given),
                        checked_struct_size(name, given->struct_size));
  const std::size_t known = std::min(bytes.size(), sizeof options);
  if (std::ranges::any_of(bytes.subspan(known), [](std::byte b) { return b != std::byte{}; })) {
    unsupported(name, " (struct_size ", bytes.size(), ") sets a field that Sylvite ",
                sylvite_version(), " does not have");
  }
  std::memcpy(&options, bytes.data(), known);
  return options;
}

// Fills in as many fields as the caller's struct has.
template <class Results>
void write_results(const char* name, Results* destination, Results results) {
  results.struct_size = checked_struct_size(name, required(name, destination).struct_size);
  std::memcpy(destination, &results, std::min(results.struct_size, sizeof results));
}

}  // namespace sylvite::runtime
