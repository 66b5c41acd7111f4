# logcumsumexp and its backward.
target_sources(
  sylvite_test_support
  PRIVATE logcumsumexp_descriptor.cpp
          logcumsumexp_fixture.cpp
          logcumsumexp_reference.cpp
          logcumsumexp_tester.cpp)

target_sources(
  sylvite_test_cases
  PRIVATE logcumsumexp_backward_test.cpp
          logcumsumexp_complex_test.cpp
          logcumsumexp_fast_path_test.cpp
          logcumsumexp_near_zero_test.cpp
          logcumsumexp_runs_test.cpp
          logcumsumexp_test.cpp
          shapes_test.cpp)
