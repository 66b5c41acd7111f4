# What all tests use: backends here, test data in tensors/, and the way to an operator in calls/.
target_sources(
  sylvite_test_support
  PRIVATE backend.cpp
          calls/call.cpp
          calls/changed_views.cpp
          calls/descriptor.cpp
          calls/mischief.cpp
          calls/operator_tester.cpp
          calls/random_calls.cpp
          calls/sample_calls.cpp
          calls/wild_calls.cpp
          device_copies.cpp
          environment.cpp
          fixture.cpp
          host_allocator.cpp
          limits.cpp
          outcome.cpp
          tensors/dtype.cpp
          tensors/expected.cpp
          tensors/layout.cpp
          tensors/random.cpp
          tensors/storage.cpp
          tensors/tensor.cpp)
set_source_files_properties(environment.cpp TARGET_DIRECTORY sylvite_test_support PROPERTIES
                            COMPILE_DEFINITIONS SYLVITE_EMULATED=$<BOOL:${CMAKE_CROSSCOMPILING}>)
