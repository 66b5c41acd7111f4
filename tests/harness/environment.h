// The tests' own process: its variables, its size, and a fresh one that has loaded nothing yet.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

namespace sylvite_test {

// Whether the tests were cross-compiled, and so run under qemu-user.
bool is_emulated();

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> before_;
};

struct ProcessBytes {
  ProcessBytes();
  std::size_t mapped = 0;
  std::size_t resident = 0;
};

// Starts this program again, runs the test up to here, and expects `checks` to throw no Failure.
void expect_in_a_new_process(const std::function<void()>& checks);

}  // namespace sylvite_test
