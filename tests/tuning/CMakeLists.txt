# results/ also pins format 1: every later release must read those files as they are.
sylvite_archive(sylvite_with_tunings avx512 EXCLUDE_FROM_ALL
                TUNINGS "${CMAKE_CURRENT_SOURCE_DIR}/results")
add_executable(sylvite_dispatch_tests dispatch_test.cpp)
target_link_libraries(sylvite_dispatch_tests PRIVATE sylvite_test_support sylvite_with_tunings
                                                     GTest::gtest_main)
target_compile_options(sylvite_dispatch_tests PRIVATE -O0)
sylvite_register_tests(sylvite_dispatch_tests "-*/cuda")
sylvite_register_tests(sylvite_dispatch_tests "*/cuda" PROPERTIES LABELS cuda)

add_test(NAME tuning.files
         COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DKERNELS=${SYLVITE_KERNEL_DIR}"
                 "-DWORK=${CMAKE_CURRENT_BINARY_DIR}/files" -P "${CMAKE_CURRENT_SOURCE_DIR}/files.cmake")
