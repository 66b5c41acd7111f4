# Installs to one folder and moves the result to PREFIX, so that any path left in it is wrong.
file(REMOVE_RECURSE "${SCRATCH}")
execute_process(COMMAND "${CMAKE_COMMAND}" --install "${BUILD}" --prefix "${SCRATCH}/first prefix"
                COMMAND_ERROR_IS_FATAL ANY)
file(RENAME "${SCRATCH}/first prefix" "${PREFIX}")

# Links to the build's kernels, of which the test without CUDA can take some away.
file(MAKE_DIRECTORY "${SCRATCH}/add_subdirectory_kernels")
file(GLOB parts RELATIVE "${KERNELS}" "${KERNELS}/*")
foreach(part IN LISTS parts)
  file(CREATE_LINK "${KERNELS}/${part}" "${SCRATCH}/add_subdirectory_kernels/${part}" SYMBOLIC)
endforeach()

file(READ "${PREFIX}/share/doc/sylvite/LICENSE.Halide" notice)
if(NOT notice MATCHES "Copyright .* MIT CSAIL")
  message(FATAL_ERROR "The archive embeds Halide's runtime, but its notice is not installed.")
endif()
