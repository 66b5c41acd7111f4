# Uses Sylvite as other projects do. These tests carry the label `consumer`.
if(NOT SYLVITE_INSTALL)
  message(STATUS "Leaving out the consumer tests: they need SYLVITE_INSTALL")
  return()
endif()
find_program(SYLVITE_PKG_CONFIG NAMES pkg-config pkgconf)
find_program(SYLVITE_LLD ld.lld)

# The linkers with which a program of one operator is weighed.
set(linkers bfd lld)
get_property(tuned_kernels GLOBAL PROPERTY sylvite_objects_sylvite_tuned)
if(NOT CMAKE_BUILD_TYPE STREQUAL "Release")
  message(STATUS "Leaving out the tests of a program's size: they need a Release build")
  set(linkers "")
elseif(tuned_kernels)
  message(STATUS "Leaving out the tests of a program's size: every program carries the tuned kernels")
  set(linkers "")
elseif(NOT SYLVITE_LLD)
  message(STATUS "Leaving out the tests of a program's size with lld: they need ld.lld")
  set(linkers bfd)
endif()
list(JOIN linkers " " linker_words)
include(single_operator/limits.cmake)

set(here "${CMAKE_CURRENT_SOURCE_DIR}")
set(scratch "${CMAKE_CURRENT_BINARY_DIR}/scratch")
set(prefix "${scratch}/moved prefix")

# Runs <name>.cmake, with the definitions given.
function(add_script_test test name)
  add_test(NAME consumer.${test} COMMAND "${CMAKE_COMMAND}" "-DPREFIX=${prefix}"
           "-DSCRATCH=${scratch}" ${ARGN} -P "${here}/${name}.cmake")
endfunction()

# Configures the project in the folder <name> with Halide hidden, builds it and runs its program.
function(add_project_test name)
  add_test(
    NAME consumer.${name}
    COMMAND "${CMAKE_CTEST_COMMAND}" --build-and-test "${here}/${name}" "${scratch}/${name}"
            --build-generator "${CMAKE_GENERATOR}" --build-makeprogram "${CMAKE_MAKE_PROGRAM}"
            --build-options --no-warn-unused-cli -DCMAKE_DISABLE_FIND_PACKAGE_Halide=ON
            "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}" "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}"
            "-DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}" "-DCMAKE_C_FLAGS=${CMAKE_C_FLAGS}"
            ${ARGN} --test-command app)
endfunction()

add_script_test(install install "-DBUILD=${PROJECT_BINARY_DIR}" "-DKERNELS=${SYLVITE_KERNEL_DIR}")
add_script_test(archive archive "-DARCHIVE=${prefix}/${CMAKE_INSTALL_LIBDIR}/libsylvite.a"
                "-DNM=${CMAKE_NM}")
add_project_test(find_package "-DCMAKE_PREFIX_PATH=${prefix}")
add_project_test(shared_object "-DCMAKE_PREFIX_PATH=${prefix}")
add_project_test(single_operator "-DCMAKE_PREFIX_PATH=${prefix}" "-DLINKERS=${linker_words}")
add_project_test(add_subdirectory "-DSYLVITE_PREBUILT_KERNELS=${scratch}/add_subdirectory_kernels"
                 -DSYLVITE_CUDA=${SYLVITE_CUDA} "-DLINKERS=${linker_words}")
add_script_test(without_cuda without_cuda)
set_tests_properties(consumer.add_subdirectory PROPERTIES FIXTURES_SETUP built_as_subdirectory)
set_tests_properties(consumer.without_cuda PROPERTIES FIXTURES_REQUIRED built_as_subdirectory)

# Only the tests build these programs. The target tells linters and editors how they are compiled.
add_library(sylvite_consumers OBJECT EXCLUDE_FROM_ALL operators.c single_operator/any_operator.c
                                                      single_operator/matmul.cpp without_cuda.cpp)
target_link_libraries(sylvite_consumers PRIVATE sylvite)
target_compile_definitions(sylvite_consumers PRIVATE OPERATOR=sylvite_matmul MOST_BYTES=1)

# Builds and runs a C or C++ source. Any further arguments are flags.
function(add_pkg_config_test test language source)
  set(standard_C -std=c99)
  set(standard_CXX -std=c++17)
  string(JOIN " " flags "${CMAKE_${language}_FLAGS}" ${standard_${language}} ${ARGN})
  add_script_test(
    ${test} pkg_config "-DPKG_CONFIG=${SYLVITE_PKG_CONFIG}" "-DLIBDIR=${CMAKE_INSTALL_LIBDIR}"
    "-DSOURCE=${here}/${source}" -DNAME=${test} "-DCOMPILER=${CMAKE_${language}_COMPILER}"
    "-DFLAGS=${flags}")
endfunction()

if(SYLVITE_PKG_CONFIG)
  add_pkg_config_test(pkg_config C operators.c)
  foreach(linker IN LISTS linkers)
    foreach(operator IN LISTS operators)
      add_pkg_config_test(only_${operator}.${linker} C single_operator/any_operator.c -fuse-ld=${linker}
                          -DOPERATOR=sylvite_${operator} -DMOST_BYTES=${most_bytes_${operator}})
    endforeach()
    add_pkg_config_test(only_matmul_in_cpp.${linker} CXX single_operator/matmul.cpp -fuse-ld=${linker}
                        -DMOST_BYTES=${most_bytes_matmul})
  endforeach()
else()
  message(STATUS "Leaving out the C99 test and the manual's programs: they need pkg-config")
endif()

find_package(Halide 21 QUIET COMPONENTS Halide)
if(Halide_FOUND)
  add_subdirectory(foreign_halide)
else()
  message(STATUS "Leaving out the test beside a foreign pipeline: it needs Halide")
endif()

add_subdirectory(../manual manual)

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES LABELS consumer)
list(REMOVE_ITEM tests consumer.install)
set_property(TEST ${tests} APPEND PROPERTY FIXTURES_REQUIRED installed)
set_tests_properties(consumer.install PROPERTIES FIXTURES_SETUP installed)
