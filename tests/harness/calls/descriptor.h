// An operator's descriptor is all that the shared suites and the fuzzer know of it. Defining one at
// namespace scope, as `const Registered kName({.name = ...})`, enters the operator in them all.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "harness/calls/operator_tester.h"
#include "harness/tensors/random.h"

namespace sylvite_test {

class RandomCall;

// A descriptor's calls start on the null context.
using AnyCall = std::unique_ptr<OperatorTester>;
using Calls = std::vector<AnyCall>;

template <class... Testers>
void add(Calls& calls, const Testers&... testers) {
  (calls.push_back(std::make_unique<Testers>(testers)), ...);
}

template <class... Testers>
Calls calls_of(const Testers&... testers) {
  Calls calls;
  add(calls, testers...);
  return calls;
}

// A suite's order for some ordinary calls, whose result is about (batch, width). The suite chooses
// the sizes and types, and where the inputs lie.
struct Example {
  // Small integers, so that sums of them are exact.
  [[nodiscard]] Tensor values(const Shape& shape) const;

  // Rows of a table of `depth` rows. A third of them are row 0.
  [[nodiscard]] Tensor indices(const Shape& shape) const;

  Random& random;
  std::int64_t batch;
  std::int64_t width;
  std::int64_t depth;  // The length of a product's sums, or the rows of a table.
  std::int64_t bag_length = 5;
  Dtype dtype = f32;
  Dtype index_dtype = i64;
  std::function<Tensor(Dtype, const Shape&)> allocate = dense;

  static Tensor dense(Dtype dtype, const Shape& shape) { return {dtype, shape}; }
};

// One kind of call with any types, shapes, strides, options and values.
struct RandomKind {
  const char* test_name;
  int seeds;
  AnyCall (*make)(RandomCall& any);
};

struct OwnTest {
  const char* name;
  void (*body)(const Context& context);
};

struct Descriptor {
  std::string name;  // The C function's, without "sylvite_".

  // Valid calls, one for each form of the operator. Between them they pass every tensor that it
  // takes. There are none for a type or size that it does not take.
  Calls (*examples)(const Example& example);

  // For the property tests and the fuzzer.
  std::vector<RandomKind> random_calls;

  // The rest may be left out.

  // Whether its property tests and own tests also run on each BLAS and on the dot product kernels.
  bool has_product = false;

  // Calls that are large enough to be split over threads and to need scratch, each in a different
  // way. By default they are large examples.
  Calls (*large_calls)(Dtype dtype, Random& random) = nullptr;

  // A call for each way of queuing work on CUDA: one launch or several, with scratch or not. They
  // are small, so that a simulator can repeat them. By default they are small examples.
  Calls (*queued_calls)(Random& random) = nullptr;

  // Calls that only a kernel can find to be wrong. An operator that takes indices must have some.
  Calls (*calls_with_bad_data)() = nullptr;

  // Words in the names of those of its kernels that have no AVX-512 build.
  Words kernels_without_avx512;

  // For an operator with too few to fill a file. Each runs as <name>.<test>/<backend>.
  std::vector<OwnTest> own_tests;
};

struct Registered {
  explicit Registered(Descriptor descriptor);
};

// In order of name. The list is complete once main has begun.
const std::vector<Descriptor>& every_operator();

// For use before main. Calls `visit` on each descriptor so far, and on each that is still to come.
void on_each_registration(void (*visit)(const Descriptor&));

}  // namespace sylvite_test
