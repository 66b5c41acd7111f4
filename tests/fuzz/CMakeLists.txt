# Other builds only tell the linter how to read it.
add_library(sylvite_fuzz_api_target OBJECT EXCLUDE_FROM_ALL fuzz_api.cpp)
target_link_libraries(sylvite_fuzz_api_target PUBLIC sylvite_test_support)

if(SYLVITE_SANITIZER STREQUAL "address")
  add_executable(sylvite_fuzz_api)
  target_link_libraries(sylvite_fuzz_api PRIVATE sylvite_fuzz_api_target sylvite_test_support
                                                 sylvite::sylvite)
  target_link_options(sylvite_fuzz_api PRIVATE -fsanitize=fuzzer)
  add_test(NAME fuzz.api COMMAND sylvite_fuzz_api -seed=1 -runs=5000 -len_control=0 -max_len=512)
  set_tests_properties(fuzz.api PROPERTIES LABELS fuzz)
endif()
