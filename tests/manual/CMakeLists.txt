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

# The architecture page's operator, unless someone has followed the page and it is in the library.
if(TRUE OR TARGET sylvite_generate_leaky_relu)
  return()
endif()
if(NOT SYLVITE_CUDA)
  message(STATUS "Leaving out the manual's operator: it has CUDA kernels")
  return()
endif()
set(tree "${CMAKE_CURRENT_BINARY_DIR}/tree")
execute_process(COMMAND ${check} extract "${tree}" COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
                                       "${PROJECT_SOURCE_DIR}/docs/architecture.md")
include_directories("${tree}")
add_subdirectory("${tree}/generators" generators)

sylvite_untuned_objects(library sylvite avx512)
get_property(tuned GLOBAL PROPERTY sylvite_objects_sylvite_tuned)
add_executable(sylvite_manual_operator_tests)
add_dependencies(sylvite_manual_operator_tests sylvite)
target_link_libraries(
  sylvite_manual_operator_tests PRIVATE sylvite_runtime_headers sylvite_test_support GTest::gtest_main
                                        ${library} $<TARGET_OBJECTS:sylvite_tuned> ${tuned})

foreach(folder runtime tests)
  file(READ "${tree}/${folder}/CMakeLists.txt" source)
  string(STRIP "${source}" source)
  target_sources(sylvite_manual_operator_tests PRIVATE "${tree}/${folder}/${source}")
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
include("${tree}/generators/kernels.cmake")
sylvite_write_kernel_table(leaky_relu)
target_sources(sylvite_manual_operator_tests PRIVATE "${tree}/signatures/leaky_relu.h")
foreach(group IN LISTS groups)
  get_property(kernels GLOBAL PROPERTY sylvite_objects_${group})
  target_sources(sylvite_manual_operator_tests PRIVATE ${kernels})
  set_property(GLOBAL PROPERTY sylvite_objects_${group} ${set_aside_${group}})
endforeach()

sylvite_register_tests(sylvite_manual_operator_tests "-*/cuda" TEST_PREFIX manual.)
sylvite_register_tests(sylvite_manual_operator_tests "*/cuda" TEST_PREFIX manual.
                       PROPERTIES LABELS cuda)
