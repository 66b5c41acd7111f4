# What only the AArch64 build tests.
if(CMAKE_CROSSCOMPILING)
  add_library(sylvite_plain_cblas SHARED plain_cblas.cpp)
  set_target_properties(sylvite_plain_cblas PROPERTIES OUTPUT_NAME openblas SOVERSION 0)
  foreach(program sylvite_tests sylvite_check_coverage)
    set_target_properties(${program} PROPERTIES BUILD_RPATH "${CMAKE_CURRENT_BINARY_DIR}")
    add_dependencies(${program} sylvite_plain_cblas)
  endforeach()
endif()

find_package(Python 3.10 QUIET COMPONENTS Interpreter)
if(NOT Python_FOUND)
  message(STATUS "Leaving out the test of the inner loops: it needs Python 3.10 or newer")
  return()
endif()
find_program(SYLVITE_LLVM_MCA llvm-mca-19)
add_test(NAME arm.inner_loops
         COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/inner_loops.py"
                 "${SYLVITE_KERNEL_DIR}/neon" "${CMAKE_OBJDUMP}"
                 $<$<BOOL:${SYLVITE_LLVM_MCA}>:${SYLVITE_LLVM_MCA}>
         COMMAND_EXPAND_LISTS)
