# Holds the public surface to what has been released.
add_executable(sylvite_release_0_1_c release_0_1.c layouts.c)
set_target_properties(sylvite_release_0_1_c PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF)
# A field that is added in padding could not be told from an older caller's garbage.
set_source_files_properties(layouts.c PROPERTIES COMPILE_OPTIONS -Werror=padded)

add_executable(sylvite_release_0_1_cpp release_0_1.cpp)
set_target_properties(sylvite_release_0_1_cpp PROPERTIES CXX_STANDARD 17)

add_executable(sylvite_release_0_2_c release_0_2.c)
set_target_properties(sylvite_release_0_2_c PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF)
add_executable(sylvite_release_0_2_cpp release_0_2.cpp)
set_target_properties(sylvite_release_0_2_cpp PROPERTIES CXX_STANDARD 17)

foreach(program release_0_1_c release_0_1_cpp release_0_2_c release_0_2_cpp)
  target_link_libraries(sylvite_${program} PRIVATE sylvite::sylvite)
  target_compile_options(sylvite_${program} PRIVATE -O0)
  add_test(NAME api.${program} COMMAND sylvite_${program})
endforeach()

add_test(NAME api.exported_symbols
         COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DARCHIVE=$<TARGET_FILE:sylvite>"
                 "-DHEADER=${PROJECT_SOURCE_DIR}/include/sylvite/sylvite.h"
                 -P "${CMAKE_CURRENT_SOURCE_DIR}/exported_symbols.cmake")
