// Small valid calls of every operator, each with the view of one tensor changed.
#pragma once

#include <sylvite/sylvite.h>

#include <functional>

#include "harness/calls/descriptor.h"

namespace sylvite_test {

Calls every_small_example();

using Change = std::function<void(sylvite_tensor&)>;

// Changes each view in turn. A refusal must name the operator, the argument and the words.
void expect_of_every_argument(const Change& change, sylvite_status status, const Words& words = {},
                              const Context& context = {});

// The same for a change that spoils only some tensors.
void expect_of_arguments(bool (*applies)(const Tensor&), const Change& change,
                         sylvite_status status, const Words& words, const Context& context = {});

}  // namespace sylvite_test
