// What a call of the C API came to.
#pragma once

#include <gtest/gtest-assertion-result.h>
#include <sylvite/sylvite.h>

#include <string>
#include <vector>

namespace sylvite_test {

using Words = std::vector<std::string>;

struct Outcome {
  // Implicit, to take the thread's message as soon as the call returns.
  Outcome(sylvite_status status)
      : status(status), message(status == SYLVITE_OK ? "" : sylvite_last_error()) {}

  sylvite_status status;
  std::string message;
};

testing::AssertionResult succeeded(const Outcome& outcome);

// Whether it has this status, and a message that holds each of the words.
testing::AssertionResult failed(const Outcome& outcome, sylvite_status status, const Words& words);

}  // namespace sylvite_test
