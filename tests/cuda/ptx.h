// What a kernel's PTX says about its speed.
#pragma once

#include <string>

namespace sylvite_test {

// The most 128-bit loads that a thread issues before it computes with any of their results.
int wide_loads_in_flight(const std::string& kernel);

}  // namespace sylvite_test
