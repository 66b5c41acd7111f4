# linear, and its packed weights.
target_sources(sylvite_test_support PRIVATE linear_descriptor.cpp linear_reference.cpp linear_tester.cpp
                                            packed_calls.cpp)

target_sources(
  sylvite_test_cases
  PRIVATE activation_test.cpp
          linear_test.cpp
          packed_format_test.cpp
          packed_test.cpp)

if(SYLVITE_ON_ARM)
  return()
endif()
add_test(NAME linear.vnni_instructions
         COMMAND "${CMAKE_COMMAND}" "-DOBJDUMP=${CMAKE_OBJDUMP}" "-DKERNELS=${SYLVITE_KERNEL_DIR}" -P
                 "${CMAKE_CURRENT_SOURCE_DIR}/vnni_instructions.cmake")
