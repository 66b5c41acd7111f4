#include "harness/environment.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

namespace sylvite_test {

bool is_emulated() { return SYLVITE_EMULATED; }

ScopedVariable::ScopedVariable(const char* name, const std::string& value) : name_(name) {
  if (const char* before = std::getenv(name)) before_ = before;
  setenv(name, value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() {
  if (before_) {
    setenv(name_, before_->c_str(), 1);
  } else {
    unsetenv(name_);
  }
}

ProcessBytes::ProcessBytes() {
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  mapped *= getpagesize();
  resident *= getpagesize();
}

void expect_in_a_new_process(const std::function<void()>& checks) {
  // An emulated program cannot start another, so it forks. CTest has given it only this test.
  GTEST_FLAG_SET(death_test_style, is_emulated() ? "fast" : "threadsafe");
  EXPECT_EXIT((checks(), std::exit(testing::Test::HasFailure())), testing::ExitedWithCode(0), "");
}

}  // namespace sylvite_test
