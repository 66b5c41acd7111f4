# The drivers of ./dev tune. Candidates call Halide's hooks, which the archive hides, so a driver is
# linked from the archive's parts.
configure_file(compile_candidate.cmake.in compile_candidate.cmake @ONLY)

sylvite_untuned_objects(objects sylvite avx512)
add_library(sylvite_tuning_main OBJECT driver.cpp)
target_link_libraries(sylvite_tuning_main PUBLIC sylvite_trials sylvite_runtime_headers)

function(sylvite_tuning_driver name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE sylvite_tuning_main sylvite_trials ${objects})
  target_link_options(${name} PRIVATE "LINKER:--export-dynamic-symbol=halide_*")
endfunction()

sylvite_tuning_driver(sylvite_tuning_cpu cpu.cpp)
if(CUDAToolkit_FOUND)
  sylvite_tuning_driver(sylvite_tuning_cuda cuda.cpp ../cuda/gpu.cpp)
  target_link_libraries(sylvite_tuning_cuda PRIVATE CUDA::cudart)
endif()
