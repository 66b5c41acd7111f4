#include "harness/outcome.h"

#include <cctype>

namespace sylvite_test {
namespace {

// As a whole word, or the argument `a` and the value 1 would be found in any message.
bool mentions(const std::string& message, const std::string& word) {
  const auto in_word = [&](std::size_t at) {
    return at < message.size() && (std::isalnum(message[at]) != 0 || message[at] == '_');
  };
  for (auto at = message.find(word); at != std::string::npos; at = message.find(word, at + 1)) {
    if (!in_word(at - 1) && !in_word(at + word.size())) return true;
  }
  return false;
}

testing::AssertionResult wrong_status(const Outcome& outcome, sylvite_status wanted) {
  return testing::AssertionFailure()
         << "status is " << outcome.status << ", not " << wanted << ": " << outcome.message;
}

}  // namespace

testing::AssertionResult succeeded(const Outcome& outcome) {
  if (outcome.status != SYLVITE_OK) return wrong_status(outcome, SYLVITE_OK);
  return testing::AssertionSuccess();
}

testing::AssertionResult failed(const Outcome& outcome, sylvite_status status, const Words& words) {
  if (outcome.status != status) return wrong_status(outcome, status);
  for (const std::string& word : words) {
    if (!mentions(outcome.message, word)) {
      return testing::AssertionFailure() << "no \"" << word << "\" in: " << outcome.message;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace sylvite_test
