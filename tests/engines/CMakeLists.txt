# The three engines with other stages around them than the library's own, and the passes.
if(SYLVITE_PREBUILT_KERNELS)
  return()
endif()

function(sylvite_register_engine_tests program)
  sylvite_register_tests(${program} "-*/cuda")
  if(SYLVITE_CUDA)
    sylvite_register_tests(${program} "*/cuda" PROPERTIES LABELS cuda)
  endif()
endfunction()

# sylvite_pipeline_tests(<name> <program> <source>...): tests that compile their own pipelines, with
# Halide's JIT, from the algorithms and schedules of one program of generators.
function(sylvite_pipeline_tests name program)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE sylvite_${program}_pipeline GTest::gtest_main ${CMAKE_DL_LIBS})
  # With the flag that the precompiled header was made with, where a program would get -fPIE.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${name} PRIVATE -fPIC)
  target_precompile_headers(${name} REUSE_FROM sylvite_generator_support)
  sylvite_register_engine_tests(${name})
endfunction()

sylvite_pipeline_tests(sylvite_bag_engine_tests embedding_bag bag_test.cpp bag_work_test.cpp)
sylvite_pipeline_tests(sylvite_product_engine_tests matmul product_test.cpp)
sylvite_pipeline_tests(sylvite_pass_tests convert passes_test.cpp)
target_link_libraries(sylvite_pass_tests PRIVATE GTest::gmock)

include(scan.cmake)
