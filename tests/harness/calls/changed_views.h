// One small call of each operator with its tensors by name, for tests that spoil them one by one.
#pragma once

#include <sylvite/sylvite.h>

#include <functional>
#include <string>
#include <vector>

#include "support/backend.h"
#include "support/outcome.h"
#include "support/tensor.h"

namespace sylvite_test {

using Views = std::vector<const sylvite_tensor*>;

struct Argument {
  std::string name;
  Tensor tensor;
  bool optional = false;
};

struct Operator {
  std::string name;
  std::vector<Argument> arguments;
  sylvite_status (*call)(sylvite_context* context, const Views& views);
};

std::vector<Operator> valid_calls();

// Takes an argument's valid view, and returns what to pass in its place.
using Replace = std::function<const sylvite_tensor*(sylvite_tensor& view)>;

Outcome call_with(const Context& context, const Operator& op, const Argument& replaced,
                  const Replace& replace);

using Change = std::function<void(sylvite_tensor&)>;

// Changes each view in turn. A refusal must name the operator, the argument and the words.
void expect_of_every_argument(const Change& change, sylvite_status status, const Words& words = {},
                              const Context& context = {});

// The same for a change that spoils only some tensors.
void expect_of_arguments(bool (*applies)(const Tensor&), const Change& change,
                         sylvite_status status, const Words& words, const Context& context = {});

}  // namespace sylvite_test
