// The fixture of every test that runs once per backend.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <ostream>

#include "harness/backend.h"
#include "harness/calls/operator_tester.h"
#include "harness/tensors/random.h"
#include "harness/tensors/tensor.h"

namespace sylvite_test {

class EmbeddingBagTester;
class LogcumsumexpTester;
class MatmulTester;

// A simulated device is too slow for every case. So is an emulator, if SYLVITE_TEST_SAMPLE is set.
bool takes_a_sample(const Backend& backend);

// Tries a property on consecutive seeds, and stops at the first that breaks it. A sample is the
// first tenth.
void expect_for_seeds(const Backend& backend, int count,
                      const std::function<testing::AssertionResult(Random&)>& property);

// Data comes from seed 0 onwards, or from --gtest_random_seed. A failure prints its seed.
class BackendTest : public testing::TestWithParam<Backend> {
 protected:
  BackendTest();
  void SetUp() override;

  // A call of each engine on context_. Each is defined beside its tester, in the engine's room.
  [[nodiscard]] EmbeddingBagTester embedding_bag(const Tensor& weight, const Tensor& indices,
                                                 const std::optional<Tensor>& offsets) const;
  [[nodiscard]] LogcumsumexpTester logcumsumexp(const Tensor& input, std::int64_t dim = 0) const;
  [[nodiscard]] MatmulTester matmul(const Tensor& a, const Tensor& b) const;

  // As the function above, with random_ set to each seed.
  void expect_for_seeds(int count, const std::function<testing::AssertionResult()>& property);

  // For the cases of an exhaustive sweep: all run, but in a sample only each `period`th.
  // A prime period meets every value of the sweep's inner loops.
  bool is_sampled(int period) { return !takes_a_sample(GetParam()) || cases_++ % period == 0; }

  [[nodiscard]] static bool on_simulated_device();

  Context context_;
  Random random_;

 private:
  testing::ScopedTrace seed_trace_;
  int cases_ = 0;
};

std::ostream& operator<<(std::ostream& stream, const Backend& backend);

}  // namespace sylvite_test

// Tests are named Suite.Test/backend.
#define SYLVITE_ON_BACKENDS(Suite, backends) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(backends), testing::PrintToStringParamName())
