# How the library behaves inside someone else's process. The sanitizer builds run these.
set(runnable "*")
if(CMAKE_CROSSCOMPILING)
  # qemu-user drops madvise, cannot exec or start a thread after a fork, and has a thread of its own.
  set(runnable "-HugePages.ATableInUse*:LogVariable.*:Fork.*:Affinity.IsInheritedByTheThreads")
endif()
function(sylvite_add_host_tests name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE sylvite_test_support sylvite::sylvite GTest::gtest_main)
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE SYLVITE_SANITIZER="${SYLVITE_SANITIZER}")
  sylvite_register_tests(${name} "${runnable}" PROPERTIES LABELS host)
endfunction()

sylvite_add_host_tests(sylvite_host_tests caller_test.cpp concurrency_test.cpp huge_pages_test.cpp
                       logging_test.cpp process_test.cpp users_loop_test.cpp)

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

# Processors that hide one feature, or come from another vendor. The emulator stops at an instruction
# that its model lacks.
find_program(SYLVITE_QEMU qemu-${CMAKE_SYSTEM_PROCESSOR})
if(NOT SYLVITE_QEMU OR SYLVITE_SANITIZER)
  message(STATUS "Leaving out the tests on other processors: they need qemu-user, and no sanitizer")
  return()
endif()
add_executable(sylvite_processor_test processor.cpp)
target_link_libraries(sylvite_processor_test PRIVATE sylvite::sylvite)

set(emulator ${CMAKE_CROSSCOMPILING_EMULATOR})
if(NOT emulator)
  set(emulator "${SYLVITE_QEMU}")
endif()
function(sylvite_test_processor name isa model)
  add_test(NAME processor.${name}
           COMMAND ${emulator} -cpu "${model}" $<TARGET_FILE:sylvite_processor_test>)
  set_tests_properties(processor.${name} PROPERTIES PASS_REGULAR_EXPRESSION "matmul_.*_${isa}\n")
endfunction()

if(SYLVITE_ON_ARM)
  sylvite_test_processor(oldest neon cortex-a53)
  sylvite_test_processor(graviton neon_dot neoverse-n1)
  sylvite_test_processor(f16_without_dot_products neon a64fx)
  return()
endif()
sylvite_test_processor(oldest baseline qemu64)
sylvite_test_processor(haswell avx2 Haswell)
sylvite_test_processor(hygon avx2 Dhyana)
sylvite_test_processor(zhaoxin avx2 Haswell,vendor=CentaurHauls)
foreach(feature f16c fma bmi2 abm movbe xsave)
  sylvite_test_processor(without_${feature} baseline Haswell,-${feature})
endforeach()
