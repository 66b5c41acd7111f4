# Holds README.md and docs/ to what they say. check.py describes what a page must look like.
find_package(Python 3.10 QUIET COMPONENTS Interpreter)
if(NOT Python_FOUND)
  message(STATUS "Leaving out the manual's tests: they need Python 3.10 or newer")
  return()
endif()
set(check "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/check.py")

add_test(NAME manual.references COMMAND ${check} references)

function(add_programs_test name)
  add_test(NAME manual.${name}
           COMMAND ${check} programs "${prefix}" "${CMAKE_INSTALL_LIBDIR}"
                   "--cc=${CMAKE_C_COMPILER} ${CMAKE_C_FLAGS}"
                   "--cxx=${CMAKE_CXX_COMPILER} ${CMAKE_CXX_FLAGS}" ${ARGN})
  set_tests_properties(manual.${name} PROPERTIES FIXTURES_REQUIRED installed SKIP_RETURN_CODE 77)
endfunction()

if(SYLVITE_PKG_CONFIG)
  add_programs_test(programs)
  if(CUDAToolkit_FOUND)
    add_programs_test(cuda_programs --cuda "$<TARGET_FILE:CUDA::cudart>" ${CUDAToolkit_INCLUDE_DIRS})
    set_tests_properties(manual.cuda_programs PROPERTIES LABELS cuda)
  endif()
endif()

# The worked example, unless someone has followed the page and it is in the library.
if(SYLVITE_PREBUILT_KERNELS OR TARGET sylvite_generate_gated_cumsum)
  return()
endif()
if(NOT SYLVITE_CUDA)
  message(STATUS "Leaving out the manual's operator: it has CUDA kernels")
  return()
endif()
set(tree "${CMAKE_CURRENT_BINARY_DIR}/tree")
execute_process(COMMAND ${check} extract "${tree}" COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
                                       "${PROJECT_SOURCE_DIR}/docs/adding_an_operator.md")
include_directories("${tree}")

# The archive hides the runtime's own names, so this is linked from the archive's parts.
get_target_property(library sylvite SYLVITE_OBJECTS)
add_executable(sylvite_manual_operator_tests)
add_dependencies(sylvite_manual_operator_tests sylvite)
target_link_libraries(sylvite_manual_operator_tests PRIVATE sylvite_runtime_headers sylvite_test_cases
                                                            sylvite_test_support GTest::gtest_main ${library})

# The page adds its sources to the library and to all the tests. Here they go to this program alone.
foreach(room runtime/scan tests/scan)
  file(READ "${tree}/${room}/CMakeLists.txt" line)
  string(REGEX MATCH "[a-z_]+\\.cpp" source "${line}")
  target_sources(sylvite_manual_operator_tests PRIVATE "${tree}/${room}/${source}")
endforeach()
file(CONFIGURE OUTPUT api.h CONTENT "#include <sylvite/sylvite.h>
extern \"C\" {
#include \"${tree}/include/sylvite/sylvite.h\"
}
")
target_compile_options(sylvite_manual_operator_tests
                       PRIVATE -O0 -include "${CMAKE_CURRENT_BINARY_DIR}/api.h")

# sylvite_kernels adds to the library's own lists of objects, so those are set aside meanwhile.
set(groups baseline avx2 avx512 avx512_tiles cuda)
foreach(group IN LISTS groups)
  get_property(set_aside_${group} GLOBAL PROPERTY sylvite_objects_${group})
  set_property(GLOBAL PROPERTY sylvite_objects_${group} "")
endforeach()
set(SYLVITE_KERNEL_DIR "${tree}")
include(Kernels)
include("${tree}/generators/scan/kernels.cmake")
foreach(generator scan scan_sums blocked_scan blocked_scan_sums)
  sylvite_write_kernel_table(gated_cumsum_${generator})
endforeach()
foreach(group IN LISTS groups)
  get_property(kernels GLOBAL PROPERTY sylvite_objects_${group})
  if(NOT group STREQUAL "avx512_tiles")
    target_sources(sylvite_manual_operator_tests PRIVATE ${kernels})
  endif()
  set_property(GLOBAL PROPERTY sylvite_objects_${group} ${set_aside_${group}})
endforeach()

# Its own random calls, and the quickest of the suites that its descriptor enters it in.
set(shared "TensorView.*:StructSize.*:SymbolicShape.*:ShapeFunction.*:*Overlap.*/baseline")
sylvite_register_tests(sylvite_manual_operator_tests "*GatedCumsum*:${shared}-*/cuda" TEST_PREFIX manual.)
sylvite_register_tests(sylvite_manual_operator_tests "*GatedCumsum*/cuda" TEST_PREFIX manual.
                       PROPERTIES LABELS cuda)
