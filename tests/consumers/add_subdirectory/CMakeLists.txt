cmake_minimum_required(VERSION 3.28)
project(Consumer LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)

add_subdirectory(../../.. sylvite)

add_executable(app ../find_package/app.cpp)
target_link_libraries(app PRIVATE sylvite::sylvite)
