# Halide has no package for AArch64 Linux, so those kernels are always made by an x86-64 build, as its
# target sylvite_kernels_neon. A cross-build that is not given them runs such a build itself.
if(NOT CMAKE_HOST_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "On AArch64, set SYLVITE_PREBUILT_KERNELS to kernels that were made on x86-64. "
                      "docs/arm.md has the commands.")
endif()
include(ExternalProject)

set(SYLVITE_PREBUILT_KERNELS "${PROJECT_BINARY_DIR}/host/kernels")

# Adds the target that makes those files, once every kernel has been listed.
function(sylvite_make_kernels_on_host)
  get_property(objects GLOBAL PROPERTY sylvite_objects_neon)
  get_property(signatures GLOBAL PROPERTY sylvite_signatures)
  list(TRANSFORM objects REPLACE "\\.o$" .h OUTPUT_VARIABLE headers)
  list(FILTER headers EXCLUDE REGEX "/halide_runtime\\.h$")
  # A cross-compiler's environment must not reach the host's build.
  set(unset CC CXX CFLAGS CXXFLAGS LDFLAGS CMAKE_TOOLCHAIN_FILE)
  list(TRANSFORM unset PREPEND --unset=)
  ExternalProject_Add(
    sylvite_host
    SOURCE_DIR "${PROJECT_SOURCE_DIR}"
    BINARY_DIR "${PROJECT_BINARY_DIR}/host"
    CMAKE_COMMAND "${CMAKE_COMMAND}" -E env ${unset} "${CMAKE_COMMAND}"
    CMAKE_CACHE_ARGS "-DCMAKE_PREFIX_PATH:STRING=${CMAKE_PREFIX_PATH}" "-DHalide_DIR:PATH=${Halide_DIR}"
                     "-DCMAKE_MAKE_PROGRAM:FILEPATH=${CMAKE_MAKE_PROGRAM}"
    CMAKE_ARGS -DSYLVITE_BUILD_EXAMPLES=OFF -DSYLVITE_BUILD_TESTS=OFF
               -DCMAKE_INSTALL_PREFIX=<INSTALL_DIR>
    BUILD_COMMAND "${CMAKE_COMMAND}" --build . --target sylvite_kernels_neon
    BUILD_BYPRODUCTS ${objects} ${headers} ${signatures}
    BUILD_ALWAYS ON USES_TERMINAL_BUILD ON INSTALL_COMMAND "")
  add_dependencies(sylvite_signatures sylvite_host)
endfunction()
