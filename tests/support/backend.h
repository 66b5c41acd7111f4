// The backends that every operator test runs on, and a context that is held to one.
#pragma once

#include <sylvite/sylvite.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace sylvite_test {

struct Backend {
  const char* name;
  std::int32_t isa;
};

inline constexpr Backend kBaseline = {"baseline", SYLVITE_ISA_BASELINE};
inline constexpr Backend kAvx2 = {"avx2", SYLVITE_ISA_AVX2};
inline constexpr Backend kAvx512 = {"avx512", SYLVITE_ISA_AVX512};
inline constexpr std::array kBackends = {kBaseline, kAvx2, kAvx512};

// The library's reason, if this machine cannot run the backend.
std::optional<std::string> why_unavailable(const Backend& backend);

// Copies share one context.
class Context {
 public:
  Context() = default;  // The null context.
  Context(const Backend& backend, const sylvite_context_options& options);

  [[nodiscard]] sylvite_context* get() const { return context_.get(); }
  [[nodiscard]] std::string last_kernel() const { return sylvite_context_last_kernel(get()); }

 private:
  std::shared_ptr<sylvite_context> context_;
};

}  // namespace sylvite_test
