# Finds Halide, and the licence of its runtime, which the archive embeds.
if(SKBUILD)
  # Halide's wheel looks for itself in the interpreter's own packages, but pip keeps it apart.
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "import halide; print(halide.__path__[0])"
                  OUTPUT_VARIABLE wheel OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(wheel)
    set(Halide_DIR "${wheel}/lib64/cmake/Halide")
  elseif(NOT Halide_DIR)
    # It has no wheel for this Python, but the library in any of its wheels will do. A search
    # could find the wheel of another Python on the PATH, which would fail to find itself.
    execute_process(
      COMMAND "${Python_EXECUTABLE}" -m pip install --no-deps --python-version=3.13
              "--target=${PROJECT_BINARY_DIR}/halide"
              -r "${PROJECT_SOURCE_DIR}/tools/requirements/halide.txt" COMMAND_ERROR_IS_FATAL ANY)
    set(Halide_DIR "${PROJECT_BINARY_DIR}/halide/halide/lib64/cmake/Halide")
  endif()
endif()
find_package(Halide 21 QUIET GLOBAL COMPONENTS Halide)
if(NOT Halide_FOUND)
  message(FATAL_ERROR "Halide 21 was not found: use ./dev, or add it to CMAKE_PREFIX_PATH.")
endif()

get_target_property(halide_library Halide::Halide LOCATION)
cmake_path(GET halide_library PARENT_PATH halide_libraries)

# It is kept with the kernels, so that a build which takes those ready-made has it too.
find_file(halide_licence LICENSE.txt PATHS "${halide_libraries}/.." "${halide_libraries}/../.."
          PATH_SUFFIXES share/doc/Halide NO_DEFAULT_PATH NO_CACHE)
if(halide_licence)
  configure_file("${halide_licence}" "${SYLVITE_KERNEL_DIR}/LICENSE.Halide" COPYONLY)
else()
  message(WARNING "This Halide has no share/doc/Halide/LICENSE.txt, so its notice is not installed. "
                  "Add it to anything that you distribute: the archive embeds Halide's runtime.")
endif()
