# linear_recurrence, selective_scan and their gradients.
target_sources(
  sylvite_test_support
  PRIVATE inexact.cpp
          recurrence_descriptor.cpp
          recurrence_tester.cpp
          selective_descriptor.cpp
          selective_reference.cpp
          selective_tester.cpp)

target_sources(sylvite_test_cases PRIVATE recurrence_test.cpp selective_test.cpp)
