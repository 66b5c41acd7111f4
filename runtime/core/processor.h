// The few things that the runtime asks of the processor itself, on x86-64 and on AArch64.
#pragma once

#include <cstdint>

#ifndef __aarch64__
#include <xmmintrin.h>
#endif

namespace sylvite::runtime {

// A thread's floating-point mode, and the exceptions that its arithmetic has raised.
struct FloatState {
  std::uint64_t mode, raised;

  bool operator==(const FloatState&) const = default;
};

#ifdef __aarch64__

inline constexpr bool kOnArm = true;
inline constexpr std::uint64_t kStandardFloatMode = 0;

inline FloatState float_state() {
  FloatState state;
  asm volatile("mrs %0, fpcr\n mrs %1, fpsr" : "=r"(state.mode), "=r"(state.raised) : : "memory");
  return state;
}
inline void set_float_state(FloatState state) {
  // Writing the mode stalls the core, so it is left alone if only the exceptions differ.
  if (float_state().mode != state.mode) asm volatile("msr fpcr, %0" : : "r"(state.mode) : "memory");
  asm volatile("msr fpsr, %0" : : "r"(state.raised) : "memory");
}

// One pause in a loop that spins. Arm's `yield` does nothing on most cores, so this uses `isb`.
inline void pause_briefly() { asm volatile("isb"); }

#else

inline constexpr bool kOnArm = false;
inline constexpr std::uint64_t kStandardFloatMode = 0x1f80;

inline FloatState float_state() {
  constexpr unsigned kRaised = 0x3f;
  const unsigned both = _mm_getcsr();
  return {both & ~kRaised, both & kRaised};
}
inline void set_float_state(FloatState state) { _mm_setcsr(state.mode | state.raised); }

inline void pause_briefly() { _mm_pause(); }

#endif

}  // namespace sylvite::runtime
