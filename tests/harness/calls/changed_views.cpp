#include "harness/calls/changed_views.h"

#include <gtest/gtest.h>

#include "harness/calls/sample_calls.h"

namespace sylvite_test {

Calls every_small_example() {
  Random random(0);
  return every_example({.random = random, .batch = 8, .width = 4, .depth = 6, .bag_length = 2});
}

void expect_of_arguments(bool (*applies)(const Tensor&), const Change& change,
                         sylvite_status status, const Words& words, const Context& context) {
  for (const AnyCall& example : every_small_example()) {
    for (std::size_t i = 0; i < example->tensors().size(); ++i) {
      Call call(context);
      const Functions functions = example->prepare(call);
      Argument& argument = call.argument(i);
      if (argument.traits.unread || argument.tensor.size() == 0 || !applies(argument.tensor))
        continue;
      change(argument.view);
      const Outcome outcome = call.run(functions.run);
      Words all_words = words;
      all_words.insert(all_words.end(), {example->name() + ":", argument.name});
      EXPECT_TRUE(status == SYLVITE_OK ? succeeded(outcome) : failed(outcome, status, all_words))
          << "for " << argument.name << " in " << example->describe();
    }
  }
}

void expect_of_every_argument(const Change& change, sylvite_status status, const Words& words,
                              const Context& context) {
  expect_of_arguments([](const Tensor&) { return true; }, change, status, words, context);
}

}  // namespace sylvite_test
