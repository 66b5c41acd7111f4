# Tests of what the public API does not show. The archive hides these symbols, so they are compiled
# in again.
set(runtime "${PROJECT_SOURCE_DIR}/runtime")
add_executable(
  sylvite_internal_tests backoff_test.cpp matmul_plan_test.cpp processors_test.cpp scan_plan_test.cpp
  "${runtime}/product/matmul_plan.cpp"
  "${runtime}/workers/processors.cpp")
target_link_libraries(sylvite_internal_tests PRIVATE sylvite_runtime_headers GTest::gtest_main)
gtest_discover_tests(sylvite_internal_tests NO_PRETTY_VALUES)

add_test(NAME layers COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}"
                             -P "${CMAKE_CURRENT_SOURCE_DIR}/layers.cmake")
