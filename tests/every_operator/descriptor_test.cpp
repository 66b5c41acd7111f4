// No operator escapes the shared suites.
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "harness/calls/changed_views.h"
#include "harness/calls/random_calls.h"
#include "harness/calls/sample_calls.h"

namespace sylvite_test {
namespace {

// Every exported function is an operator or its shape function, except for these. Packing a weight
// is for the CPU alone, and so has tests of its own.
bool is_housekeeping(const std::string& name) {
  return name.starts_with("context_") || name == "last_error" || name == "version" ||
         name == "use_huge_pages" || name == "set_logger" || name == "pack_linear" ||
         name == "inspect_packed_linear";
}

TEST(Descriptor, EveryExportedOperatorHasOne) {
  std::ifstream symbols(SYLVITE_EXPORTED_SYMBOLS);
  int operators = 0;
  for (std::string symbol; symbols >> symbol;) {
    const std::string name = symbol.substr(std::string("sylvite_").size());
    if (is_housekeeping(name) || name.ends_with("_shape")) continue;
    ++operators;
    EXPECT_EQ(std::ranges::count(every_operator(), name, &Descriptor::name), 1)
        << symbol << " needs one descriptor: see tests/harness/calls/descriptor.h";
  }
  EXPECT_GT(operators, 0) << "in " << SYLVITE_EXPORTED_SYMBOLS;
}

TEST(Descriptor, HasEachKindOfCallAndAllAreOfItsOperator) {
  Random random(0);
  for (const Descriptor& op : every_operator()) {
    SCOPED_TRACE(op.name);
    const auto expect_its_own = [&](const Calls& calls) {
      EXPECT_FALSE(calls.empty());
      for (const AnyCall& call : calls) EXPECT_EQ(call->name(), op.name);
    };
    expect_its_own(op.examples({.random = random, .batch = 2, .width = 2, .depth = 2}));
    expect_its_own(large_calls(op, f32, random));
    if (op.queued_calls != nullptr) expect_its_own(op.queued_calls(random));
    if (op.calls_with_bad_data != nullptr) expect_its_own(op.calls_with_bad_data());
    Calls random_calls;
    RandomCall any(random);
    for (const RandomKind& kind : op.random_calls) random_calls.push_back(kind.make(any));
    expect_its_own(random_calls);
  }
}

TEST(Descriptor, OfAnOperatorThatTakesIndicesHasCallsWithBadOnes) {
  std::set<std::string> with_bad_data;
  for (const AnyCall& call : every_call_with_bad_data({})) {
    EXPECT_NE(call->run().status, SYLVITE_OK) << call->describe();
    with_bad_data.insert(call->name());
  }
  for (const AnyCall& example : every_small_example()) {
    for (const Argument& argument : example->tensors()) {
      EXPECT_TRUE(!argument.traits.holds_indices || with_bad_data.contains(example->name()))
          << example->name();
    }
  }
}

}  // namespace
}  // namespace sylvite_test
