# Installs to one folder and moves the result to PREFIX, so that any path left in it is wrong.
file(REMOVE_RECURSE "${SCRATCH}")
execute_process(COMMAND "${CMAKE_COMMAND}" --install "${BUILD}" --prefix "${SCRATCH}/first prefix"
                COMMAND_ERROR_IS_FATAL ANY)
file(RENAME "${SCRATCH}/first prefix" "${PREFIX}")

file(READ "${PREFIX}/share/doc/sylvite/LICENSE.Halide" notice)
if(NOT notice MATCHES "Copyright .* MIT CSAIL")
  message(FATAL_ERROR "The archive embeds Halide's runtime, but its notice is not installed.")
endif()
