// How support code stops at the first thing that is wrong.
#pragma once

#include <gtest/gtest-assertion-result.h>

#include <stdexcept>

namespace sylvite_test {

// Testers turn this into a failed assertion, so that it is reported at the test's own line.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void require(const testing::AssertionResult& result) {
  if (!result) throw Failure(result.message());
}

}  // namespace sylvite_test
