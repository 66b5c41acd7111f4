# Holds the tests to running every kernel. The programs that test operators are linked with a twin of
# their archive, which has the same objects but notes each kernel that runs. After the whole suite,
# ./dev test gives those notes to sylvite_check_coverage.
set(kernels "")
foreach(group ${SYLVITE_CPU_GROUPS} cuda)
  get_property(objects GLOBAL PROPERTY sylvite_objects_${group})
  list(APPEND kernels ${objects})
endforeach()
list(TRANSFORM kernels REPLACE "^.*/(.*)\\.o$" "\\1")
list(REMOVE_ITEM kernels halide_runtime)

# Writes `line` once for each kernel, with the kernel's name in place of \0.
function(write_for_each_kernel file line)
  list(TRANSFORM kernels REPLACE ".+" "${line}\n")
  list(JOIN kernels "" lines)
  file(CONFIGURE OUTPUT ${file} CONTENT "@lines@" @ONLY)
endfunction()
write_for_each_kernel(kernels.inc "KERNEL(\\0)")
write_for_each_kernel(wrap_options.txt "--wrap=\\0 --wrap=\\0_argv")

add_library(sylvite_kernel_recorder OBJECT recorder.cpp)
target_include_directories(sylvite_kernel_recorder PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(sylvite_kernel_recorder PRIVATE -O0)

# Links each of the programs with the twin of `archive`, in place of the archive itself.
function(record_kernels archive)
  get_target_property(objects ${archive} SYLVITE_OBJECTS)
  sylvite_merge(${archive}_recording EXCLUDE_FROM_ALL
                OBJECTS ${objects} $<TARGET_OBJECTS:sylvite_kernel_recorder>
                AFTER ${archive} sylvite_kernel_recorder
                OPTIONS "@${CMAKE_CURRENT_BINARY_DIR}/wrap_options.txt")
  foreach(program IN LISTS ARGN)
    get_target_property(libraries ${program} LINK_LIBRARIES)
    list(TRANSFORM libraries REPLACE "^(sylvite::)?${archive}$" ${archive}_recording)
    set_target_properties(${program} PROPERTIES LINK_LIBRARIES "${libraries}")
  endforeach()
endfunction()

find_package(Threads REQUIRED)
set(programs sylvite_tests)
if(TARGET sylvite_cuda_tests)
  list(APPEND programs sylvite_cuda_tests)
endif()
record_kernels(sylvite ${programs})
if(SYLVITE_TEST_AVX512_TILES)
  record_kernels(sylvite_avx512_tiles sylvite_avx512_tiles_tests)
  set(widest_archive sylvite_avx512_tiles)
else()
  set(widest_archive sylvite::sylvite)
endif()

# It asks the tests' own support what this machine can run, through the archive that runs the most.
add_executable(sylvite_check_coverage check_coverage.cpp)
target_include_directories(sylvite_check_coverage PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(sylvite_check_coverage PRIVATE sylvite_test_support ${widest_archive})
target_compile_options(sylvite_check_coverage PRIVATE -O0)

if(SYLVITE_ON_ARM) # This names x86-64's kernels, and the check is the same program on both.
  return()
endif()
add_test(NAME coverage.notices_a_kernel_that_did_not_run
         COMMAND "${CMAKE_COMMAND}" -DCHECK=$<TARGET_FILE:sylvite_check_coverage>
                 -DTESTS=$<TARGET_FILE:sylvite_tests> "-DLOG=${CMAKE_CURRENT_BINARY_DIR}/few_tests.log"
                 -P "${CMAKE_CURRENT_SOURCE_DIR}/few_tests.cmake")
