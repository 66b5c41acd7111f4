# results/ also pins format 1: every later release must read those files as they are.
if(NOT SYLVITE_PREBUILT_KERNELS)
  sylvite_archive(sylvite_with_tunings avx512 EXCLUDE_FROM_ALL
                  TUNINGS "${CMAKE_CURRENT_SOURCE_DIR}/results")
  add_executable(sylvite_dispatch_tests dispatch_test.cpp)
  target_link_libraries(sylvite_dispatch_tests PRIVATE sylvite_test_support sylvite_with_tunings
                                                       GTest::gtest_main)
  target_compile_options(sylvite_dispatch_tests PRIVATE -O0)
  sylvite_register_tests(sylvite_dispatch_tests "-*/cuda")
  sylvite_register_tests(sylvite_dispatch_tests "*/cuda" PROPERTIES LABELS cuda)

  add_test(NAME tuning.files
           COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}"
                   "-DKERNELS=${SYLVITE_KERNEL_DIR}" "-DWORK=${CMAKE_CURRENT_BINARY_DIR}/files"
                   -P "${CMAKE_CURRENT_SOURCE_DIR}/files.cmake")
endif()

# Declared in every build, so that the linter has its compile command.
add_library(sylvite_fuzz_reader OBJECT EXCLUDE_FROM_ALL fuzz_reader.cpp)
target_compile_definitions(sylvite_fuzz_reader PRIVATE SYLVITE_CMAKE="${CMAKE_COMMAND}"
                           SYLVITE_TUNING_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(sylvite_fuzz_reader PRIVATE -O0) # Its time is all in CMake.

if(SYLVITE_SANITIZER STREQUAL "address")
  find_package(nlohmann_json 3 REQUIRED)
  find_package(OpenSSL REQUIRED COMPONENTS Crypto)
  target_link_libraries(sylvite_fuzz_reader PUBLIC nlohmann_json::nlohmann_json OpenSSL::Crypto)
  add_executable(sylvite_fuzz_tuning)
  target_link_libraries(sylvite_fuzz_tuning PRIVATE sylvite_fuzz_reader)
  target_link_options(sylvite_fuzz_tuning PRIVATE -fsanitize=fuzzer)

  file(GLOB seeds results/*.json)
  list(JOIN seeds , seeds)
  add_test(NAME fuzz.tuning COMMAND sylvite_fuzz_tuning -seed=1 -runs=150 "-seed_inputs=${seeds}")
  set_tests_properties(fuzz.tuning PROPERTIES LABELS fuzz)
endif()
