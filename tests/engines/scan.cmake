# The scan's tests: of its pipelines, and of its drivers on kernels that are made just for them.
sylvite_pipeline_tests(sylvite_scan_engine_tests scan scan_test.cpp)

include(Kernels)
sylvite_program(scan_gated USES scan)
set(generators gated_scan gated_scan_sums gated_blocked_scan gated_blocked_scan_sums)
sylvite_keys(protocol/scan.h VARIANT ScanJob FORM ScanKind FOR ${generators})

# As sylvite_kernels, for f32, but no archive gets the kernel.
function(sylvite_gated_kernel generator variant target rows vectors)
  set(name ${generator}_${variant}_${rows}x${vectors})
  sylvite_describe_kernel(${name} ${generator} ${variant} "" ${target} f32 ${rows} ${vectors})
  if(target STREQUAL "cuda" AND NOT SYLVITE_CUDA)
    set(left_out ${left_out} ${name} PARENT_SCOPE)
  else()
    sylvite_compile_kernel(sylvite_objects_gated gated ${name} sylvite_generate_scan_gated
                           ${kernel_arguments} ${ARGN} target=${halide_target_${target}})
  endif()
  sylvite_add_kernel_row(${generator} "{${kernel_variant}, ${kernel_form}, ${kernel_types}}, ${kernel_facts}"
                         ByArraySignature ${name}_argv)
endfunction()

set(left_out "")
# The tiles are small, so that short scans take several.
foreach(sums "" _sums)
  sylvite_gated_kernel(gated_scan${sums} columns baseline 8 2 prefetch_distance=8)
  sylvite_gated_kernel(gated_scan${sums} rows baseline 8 2 prefetch_distance=8)
  sylvite_gated_kernel(gated_blocked_scan${sums} columns cuda 32 8 part_steps=4)
  sylvite_gated_kernel(gated_blocked_scan${sums} rows cuda 64 1 part_steps=4)
  sylvite_gated_kernel(gated_blocked_scan${sums} vectors cuda 64 1 part_steps=4)
endforeach()
sylvite_gated_kernel(gated_scan_sums totals baseline 1 1)
sylvite_gated_kernel(gated_blocked_scan_sums carries cuda 4 256 part_steps=4)
foreach(job totals carries)
  sylvite_gated_kernel(gated_blocked_scan_sums ${job} cuda 16 64 part_steps=4)
  sylvite_gated_kernel(gated_blocked_scan_sums ${job} cuda 64 1 part_steps=4)
endforeach()
foreach(generator IN LISTS generators)
  sylvite_write_kernel_table(${generator})
endforeach()

# The archive hides the runtime's own names, so this is linked from the archive's parts.
get_target_property(library sylvite SYLVITE_OBJECTS)
get_property(kernels GLOBAL PROPERTY sylvite_objects_gated)
add_executable(sylvite_scan_driver_tests scan_driver_test.cpp ${kernels})
add_dependencies(sylvite_scan_driver_tests sylvite)
target_compile_options(sylvite_scan_driver_tests PRIVATE -O0)
target_link_libraries(sylvite_scan_driver_tests PRIVATE sylvite_runtime_headers GTest::gtest_main
                                                        ${library} ${CMAKE_DL_LIBS})
if(left_out)
  sylvite_kernel_stubs(sylvite_gated_stubs ${left_out})
  target_link_libraries(sylvite_scan_driver_tests PRIVATE sylvite_gated_stubs)
endif()
sylvite_register_engine_tests(sylvite_scan_driver_tests)
