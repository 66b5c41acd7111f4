# For a project that has sylvite::sylvite: links a program for each operator with each of LINKERS, and
# runs it, so that the build fails if one is too large.
include("${CMAKE_CURRENT_LIST_DIR}/limits.cmake")

function(add_programs name source operator)
  add_library(${name} OBJECT "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${source}")
  target_link_libraries(${name} PUBLIC sylvite::sylvite)
  target_compile_definitions(${name} PRIVATE OPERATOR=sylvite_${operator}
                                             MOST_BYTES=${most_bytes_${operator}})
  target_compile_options(${name} PRIVATE -fexceptions -fno-lto) # lld cannot read GCC's bitcode.
  foreach(linker IN LISTS linkers)
    add_executable(${name}_${linker})
    target_link_libraries(${name}_${linker} PRIVATE ${name})
    target_link_options(${name}_${linker} PRIVATE -fuse-ld=${linker})
    add_custom_command(TARGET ${name}_${linker} POST_BUILD COMMAND ${name}_${linker})
  endforeach()
endfunction()

block()
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
  separate_arguments(linkers UNIX_COMMAND "${LINKERS}")
  foreach(operator IN LISTS operators)
    add_programs(only_${operator} any_operator.c ${operator})
  endforeach()
  add_programs(only_matmul_in_cpp matmul.cpp matmul)
endblock()
