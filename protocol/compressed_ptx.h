// How a CUDA kernel's object holds its PTX, which would otherwise be most of a program's size. The
// build compresses it (generators/common/compress_ptx.cpp), and a kernel's first launch expands it.
//
// PTX is ASCII, so a byte under 128 stands for itself, and zero ends the text. A higher byte starts
// a repeat of earlier text: it gives the length, and the next two how far back the text is, low
// byte first. So PTX that was never compressed, such as a tuned kernel's, expands to itself.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sylvite::protocol {

// Text that was compressed begins with this, and the rest of that line is the kernel's name.
inline constexpr std::string_view kBeforeName = "// ";

inline constexpr std::size_t kRepeatMark = 128;
inline constexpr std::size_t kShortestRepeat = 4;
inline constexpr std::size_t kLongestRepeat = kShortestRepeat + 127;
inline constexpr std::size_t kFarthestRepeat = 65535;

inline std::string expand_ptx(const char* compressed) {
  const auto next = [&]() -> std::size_t { return static_cast<unsigned char>(*compressed++); };
  std::string ptx;
  while (const std::size_t byte = next()) {
    if (byte < kRepeatMark) {
      ptx += static_cast<char>(byte);
      continue;
    }
    const std::size_t low = next();
    const std::size_t from = ptx.size() - (low + 256 * next());
    // One at a time, since a repeat may run on into the text that it adds.
    for (std::size_t i = 0; i < byte - kRepeatMark + kShortestRepeat; ++i) ptx += ptx[from + i];
  }
  return ptx;
}

}  // namespace sylvite::protocol
