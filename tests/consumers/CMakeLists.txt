# Uses Sylvite as other projects do. These tests carry the label `consumer`.
if(NOT SYLVITE_INSTALL)
  message(STATUS "Leaving out the consumer tests: they need SYLVITE_INSTALL")
  return()
endif()
find_program(SYLVITE_PKG_CONFIG NAMES pkg-config pkgconf)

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
            ${ARGN} --test-command app)
endfunction()

add_script_test(install install "-DBUILD=${PROJECT_BINARY_DIR}")
add_script_test(archive archive "-DARCHIVE=${prefix}/${CMAKE_INSTALL_LIBDIR}/libsylvite.a"
                "-DNM=${CMAKE_NM}")
add_project_test(find_package "-DCMAKE_PREFIX_PATH=${prefix}")
add_project_test(shared_object "-DCMAKE_PREFIX_PATH=${prefix}"
                 "-DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}" "-DCMAKE_C_FLAGS=${CMAKE_C_FLAGS}")
add_project_test(add_subdirectory "-DSYLVITE_PREBUILT_KERNELS=${SYLVITE_KERNEL_DIR}")

# Only the tests build this program. The target tells linters and editors how it is compiled.
add_library(sylvite_c_consumer OBJECT EXCLUDE_FROM_ALL operators.c)
target_link_libraries(sylvite_c_consumer PRIVATE sylvite)

if(SYLVITE_PKG_CONFIG)
  add_script_test(
    pkg_config pkg_config "-DPKG_CONFIG=${SYLVITE_PKG_CONFIG}" "-DLIBDIR=${CMAKE_INSTALL_LIBDIR}"
    "-DSOURCE=${here}/operators.c" "-DCOMPILER=${CMAKE_C_COMPILER}" "-DFLAGS=${CMAKE_C_FLAGS} -std=c99")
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
set_tests_properties(${tests} PROPERTIES FIXTURES_REQUIRED installed)
set_tests_properties(consumer.install PROPERTIES FIXTURES_SETUP installed)
