// The fixture of the tests that read cuda-sim's counts.
#pragma once

#include "cuda/fixture.h"
#include "cuda/report.h"

namespace sylvite_test {

inline constexpr double kSectorBytes = 32;

class CountedTest : public CudaTest {
 protected:
  void SetUp() override {
    if (!is_simulated()) GTEST_SKIP() << "only cuda-sim counts traffic";
    CudaTest::SetUp();
  }

  Report report_of(OperatorTester& tester) {
    Report report;
    tester.through([&](const Invoke& invoke, const DeviceCopies&) {
      report = Report([&] { require(succeeded(invoke_and_wait(invoke, context_))); });
      return SYLVITE_OK;
    });
    require(succeeded(tester.run()));
    return report;
  }
};

}  // namespace sylvite_test
