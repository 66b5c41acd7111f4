# Turns SYLVITE_CUDA off in the add_subdirectory test's build, where that compiles only one of the
# library's sources again. The prebuilt kernels lose their cuda/ folder, as if made without it.
set(kernels "${SCRATCH}/add_subdirectory_kernels")
set(build "${SCRATCH}/add_subdirectory")
file(REMOVE "${kernels}/cuda")

execute_process(COMMAND "${CMAKE_COMMAND}" -DSYLVITE_CUDA=ON "${build}" OUTPUT_QUIET
                ERROR_VARIABLE refusal)
if(NOT refusal MATCHES "-DSYLVITE_CUDA=OFF")
  message(FATAL_ERROR "Prebuilt kernels without CUDA's were not refused clearly:\n${refusal}")
endif()

execute_process(COMMAND "${CMAKE_COMMAND}" -DSYLVITE_CUDA=OFF "${build}" COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${CMAKE_COMMAND}" --build "${build}" --target without_cuda
                COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${build}/without_cuda" "${build}/sylvite/runtime/libsylvite.a"
                COMMAND_ERROR_IS_FATAL ANY)
