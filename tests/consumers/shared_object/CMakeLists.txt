cmake_minimum_required(VERSION 3.24)
project(Consumer LANGUAGES C)

find_package(sylvite REQUIRED)

# The whole program, `main` included, lives in a shared object. The linker refuses any code there
# that is not position-independent, and any symbol that the package leaves undefined.
add_library(program SHARED ../operators.c)
target_link_libraries(program PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,sylvite::sylvite>")
target_link_options(program PRIVATE LINKER:-z,text LINKER:--no-undefined)

file(CONFIGURE OUTPUT empty.c CONTENT "")
add_executable(app "${CMAKE_CURRENT_BINARY_DIR}/empty.c")
target_link_libraries(app PRIVATE program)
