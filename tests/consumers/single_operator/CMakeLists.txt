cmake_minimum_required(VERSION 3.28)
project(Consumer LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(Sylvite REQUIRED)
include(programs.cmake)

# A project may overrule the package's --gc-sections, and then gets the whole library.
add_executable(app ../operators.c)
target_link_libraries(app PRIVATE sylvite::sylvite -Wl,--no-gc-sections)
