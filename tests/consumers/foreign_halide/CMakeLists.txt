add_executable(sylvite_generate_foreign generate.cpp)
target_link_libraries(sylvite_generate_foreign PRIVATE Halide::Halide)
target_compile_options(sylvite_generate_foreign PRIVATE -O0)
add_custom_command(
  OUTPUT double_each.a double_each.h
  COMMAND sylvite_generate_foreign
  DEPENDS sylvite_generate_foreign
  COMMENT "Generating a foreign Halide pipeline"
  VERBATIM)

add_executable(sylvite_beside_halide beside_halide.cpp double_each.h)
target_include_directories(sylvite_beside_halide SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(sylvite_beside_halide PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/double_each.a"
                                                    sylvite::sylvite Halide::Runtime)

add_test(NAME consumer.foreign_halide COMMAND sylvite_beside_halide)
set_tests_properties(consumer.foreign_halide PROPERTIES LABELS consumer)
