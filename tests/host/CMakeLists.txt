# How the library behaves inside someone else's process. The sanitizer builds run these.
function(sylvite_add_host_tests name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE sylvite_test_support sylvite::sylvite GTest::gtest_main)
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE SYLVITE_SANITIZER="${SYLVITE_SANITIZER}")
  sylvite_register_tests(${name} "*" PROPERTIES LABELS host)
endfunction()

sylvite_add_host_tests(sylvite_host_tests caller_test.cpp concurrency_test.cpp process_test.cpp)

add_library(sylvite_plugin MODULE plugin.c)
target_link_libraries(sylvite_plugin PRIVATE sylvite::sylvite)
add_dependencies(sylvite_host_tests sylvite_plugin)
target_compile_definitions(sylvite_host_tests PRIVATE PLUGIN="$<TARGET_FILE:sylvite_plugin>")

# The sanitizers cannot see into OpenMP's runtime.
find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_FOUND AND NOT SYLVITE_SANITIZER)
  target_link_libraries(sylvite_host_tests PRIVATE OpenMP::OpenMP_CXX)
endif()

# A program apart, since it replaces operator new, as TSan must too.
if(NOT SYLVITE_SANITIZER STREQUAL "thread")
  sylvite_add_host_tests(sylvite_heap_tests heap_test.cpp)
endif()
