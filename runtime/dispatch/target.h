// What a kernel was compiled for, and what a worker can run. Finding a kernel matches the two.
#pragma once

#include <cstdint>

#include "runtime/dispatch/isa.h"

namespace sylvite::runtime {

enum class DeviceKind : std::uint8_t { cpu, cuda };

struct Target {
  DeviceKind device = DeviceKind::cpu;
  Isa isa = Isa::baseline;  // Of the code that runs on the host. On CUDA, that only launches.

  bool operator==(const Target&) const = default;
  [[nodiscard]] constexpr bool can_run(Target kernel) const {
    return kernel.device == device && kernel.isa <= isa;
  }
};

}  // namespace sylvite::runtime
