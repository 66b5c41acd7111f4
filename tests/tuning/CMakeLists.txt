# Stored tuning results: the reader, the build that takes them, and the calls that reach them.
find_package(Python 3.10 QUIET COMPONENTS Interpreter)
if(NOT Python_FOUND)
  message(STATUS "Leaving out the tests of tuning results: they need Python 3.10 or newer")
  return()
endif()

function(sylvite_tuning_test name)
  add_test(NAME tuning.${name} COMMAND "${Python_EXECUTABLE}" -B -m unittest ${name}_test)
  set(variables "PYTHONPATH=${PROJECT_SOURCE_DIR}" "CMAKE=${CMAKE_COMMAND}"
                "KERNELS=${SYLVITE_KERNEL_DIR}")
  set_tests_properties(tuning.${name} PROPERTIES ENVIRONMENT "${variables}"
                       WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
endfunction()
sylvite_tuning_test(reader)
sylvite_tuning_test(mutation)

if(NOT SYLVITE_PREBUILT_KERNELS)
  sylvite_tuning_test(build)

  sylvite_archive(sylvite_with_tunings avx512 EXCLUDE_FROM_ALL
                  TUNINGS "${CMAKE_CURRENT_SOURCE_DIR}/release_0_1/samples")
  add_executable(sylvite_dispatch_tests dispatch_test.cpp)
  target_link_libraries(sylvite_dispatch_tests PRIVATE sylvite_test_support sylvite_with_tunings
                                                       GTest::gtest_main)
  target_compile_options(sylvite_dispatch_tests PRIVATE -O0)
  sylvite_register_tests(sylvite_dispatch_tests "-*/cuda")
  sylvite_register_tests(sylvite_dispatch_tests "*/cuda" PROPERTIES LABELS cuda)
endif()
